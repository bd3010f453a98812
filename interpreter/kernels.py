"""Work-groups, in `par` and in `gpu` and `simt`. They run one after another."""

from collections.abc import Callable, Iterator
from itertools import product

from xdsl.dialects import func, gpu
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.kernels import counts_of, dimension_of, sizes_of
from gpuopt.dialects.regions import free_values
from gpuopt.dialects.types import byte_width
from gpuopt.interpreter.arrays import Elements
from gpuopt.interpreter.buffers import View, new_elements
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Closure, Machine
from gpuopt.interpreter.meanings import meaning, no_effect, yields
from gpuopt.interpreter.numbers import dtype_of, scalar, wrapped
from gpuopt.interpreter.work_groups import Point, Thread, WorkGroup

_COMPUTE_UNITS = 1
_MAY_WAIT = (
    gpu.BarrierOp,
    *par.BARRIERS,
    simt.ShuffleOp,
    simt.BallotOp,
    simt.SyncWarpOp,
    func.CallOp,
)


def _points(shape: Point) -> Iterator[Point]:
    """With x changing fastest."""
    return (point[::-1] for point in product(*map(range, shape[::-1])))


def _thread(machine: Machine, op: Operation) -> Thread:
    if not isinstance(machine.thread, Thread):
        raise undefined(op, "is outside a kernel")
    return machine.thread


def _run_groups(code: Operation, grid: Point, shape: Point, work: Callable[[Thread], None]) -> None:
    places, may_wait = list(_points(shape)), any(isinstance(op, _MAY_WAIT) for op in code.walk())
    for position in _points(grid):
        group = WorkGroup(position, grid, shape, places)
        if may_wait:
            group.run(work)
        else:
            for thread in group.threads:
                work(thread)


@register_impls
class Groups(InterpreterFunctions):
    @meaning(par.GroupsOp)
    def groups(self, machine: Machine, op: par.GroupsOp, args: PythonValues) -> PythonValues:
        def work(thread: Thread) -> None:
            item = machine.fork(machine.run, thread)
            item.values.update(machine.values)
            item.run_ssacfg_region(op.body, (*thread.group.position, *thread.position))

        _run_groups(op, args[: len(op.counts)], args[len(op.counts) :], work)
        machine.run.report_fault()
        return ()

    @meaning(par.LocalOp)
    def local(self, machine: Machine, op: par.LocalOp, args: PythonValues) -> PythonValues:
        arrays = _thread(machine, op).group.arrays
        if op not in arrays:
            arrays[op] = View(new_elements(op, place.element_of(op.result), args[0]))
        return (arrays[op],)

    @meaning(par.BarrierOp)
    def barrier(self, machine: Machine, op: par.BarrierOp, args: PythonValues) -> PythonValues:
        _thread(machine, op).meet(op)
        return ()

    @meaning(par.AnyOp)
    def any_(self, machine: Machine, op: par.AnyOp, args: PythonValues) -> PythonValues:
        return (max(_thread(machine, op).meet(op, args[0])),)

    @meaning(par.GroupReduceOp)
    def reduce(self, machine: Machine, op: par.GroupReduceOp, args: PythonValues) -> PythonValues:
        """Of the items that have the same inputs, only the first does the work."""
        thread, inputs = _thread(machine, op), (args, machine.get_values(free_values(*op.regions)))
        offers = thread.meet(op, (inputs, thread))
        first = next(other for theirs, other in offers if theirs == inputs)
        elements = Elements(machine, op.body, args[0])
        total = elements.fold(op.combine, args[1:]) if first is thread else ()
        totals: dict[Thread, PythonValues] = dict(thread.meet(op, (thread, total)))
        return totals[first]


@register_impls
class Kernels(InterpreterFunctions):
    return_ = yields(gpu.ReturnOp)
    fence = no_effect(simt.FenceOp)
    team = no_effect(simt.TeamOp)
    await_previous = no_effect(simt.AwaitPreviousOp)

    @meaning(gpu.LaunchFuncOp)
    def launch(self, machine: Machine, op: gpu.LaunchFuncOp, args: PythonValues) -> PythonValues:
        kernel = machine.symbol(op, op.kernel)
        machine.set_values(zip(op.operands, args, strict=True))
        grid, shape = machine.get_values(counts_of(op)), machine.get_values(sizes_of(op))
        arguments, local = machine.get_values(op.kernelOperands), op.dynamicSharedMemorySize

        def work(thread: Thread) -> None:
            thread.group.local_bytes = machine.get_values([local])[0] if local else 0
            machine.fork(machine.run, thread).call(Closure(kernel.regions[0], {}), arguments)

        _run_groups(kernel, grid, shape, work)
        machine.run.report_fault()
        return ()

    @meaning(gpu.ThreadIdOp)
    def thread_id(self, machine: Machine, op: gpu.ThreadIdOp, args: PythonValues) -> PythonValues:
        return (_thread(machine, op).position[dimension_of(op)],)

    @meaning(gpu.BlockIdOp)
    def block_id(self, machine: Machine, op: gpu.BlockIdOp, args: PythonValues) -> PythonValues:
        return (_thread(machine, op).group.position[dimension_of(op)],)

    @meaning(gpu.BlockDimOp)
    def block_dim(self, machine: Machine, op: gpu.BlockDimOp, args: PythonValues) -> PythonValues:
        return (_thread(machine, op).group.shape[dimension_of(op)],)

    @meaning(gpu.GridDimOp)
    def grid_dim(self, machine: Machine, op: gpu.GridDimOp, args: PythonValues) -> PythonValues:
        return (_thread(machine, op).group.grid[dimension_of(op)],)

    @meaning(gpu.BarrierOp)
    def barrier(self, machine: Machine, op: gpu.BarrierOp, args: PythonValues) -> PythonValues:
        _thread(machine, op).meet(op)
        return ()

    @meaning(simt.SyncWarpOp)
    def sync_warp(self, machine: Machine, op: simt.SyncWarpOp, args: PythonValues) -> PythonValues:
        _thread(machine, op).meet(op)
        return ()

    @meaning(simt.ShuffleOp)
    def shuffle(self, machine: Machine, op: simt.ShuffleOp, args: PythonValues) -> PythonValues:
        thread, (value, operand) = _thread(machine, op), args
        values, own = thread.meet(op, value), thread.number % simt.WARP
        lanes = {simt.Shuffle.UP: own - operand, simt.Shuffle.DOWN: own + operand}
        lane = lanes.get(op.mode.data, operand % simt.WARP)
        return (values[lane] if 0 <= lane < len(values) else value,)

    @meaning(simt.BallotOp)
    def ballot(self, machine: Machine, op: simt.BallotOp, args: PythonValues) -> PythonValues:
        votes = _thread(machine, op).meet(op, args[0])
        return (wrapped(sum(vote << lane for lane, vote in enumerate(votes)), simt.WARP),)

    @meaning(simt.LoadOp)
    def load(self, machine: Machine, op: simt.LoadOp, args: PythonValues) -> PythonValues:
        return (args[0].load(op, args[1]),)

    @meaning(simt.StoreOp)
    def store(self, machine: Machine, op: simt.StoreOp, args: PythonValues) -> PythonValues:
        args[1].store(op, args[2], args[0])
        return ()

    @meaning(simt.CompareSwapOp)
    def swap(self, machine: Machine, op: simt.CompareSwapOp, args: PythonValues) -> PythonValues:
        (view, position, expected, new), element = args, place.element_of(op.memory)
        dtype, bits = dtype_of(element), dtype_of(op.old.type)
        old = int(dtype.type(view.load(op, position)).view(bits))
        if old == expected:
            view.store(op, position, scalar(bits.type(new).view(dtype), element))
        return (old,)

    @meaning(simt.SharedOp)
    def shared(self, machine: Machine, op: simt.SharedOp, args: PythonValues) -> PythonValues:
        group, element = _thread(machine, op).group, place.element_of(op.result)
        if op not in group.arrays:
            length = max(group.local_bytes - args[0], 0) // byte_width(element)
            group.arrays[op] = View(new_elements(op, element, length))
        return (group.arrays[op],)

    @meaning(simt.ComputeUnitsOp)
    def units(self, machine: Machine, op: simt.ComputeUnitsOp, args: PythonValues) -> PythonValues:
        return (_COMPUTE_UNITS,)
