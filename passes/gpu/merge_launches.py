from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.traits import SymbolTable

from gpuopt.dialects import check, llvmx, place, simd
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.kernels import X, kernel_of, threads_of
from gpuopt.dialects.place import Space
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.analysis.needs import parameter_bytes
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.gpu.kernels import FROM_GROUPS, Kernels
from gpuopt.passes.rewriting import contains, detach, erase, find, remark
from gpuopt.support.capabilities import Capabilities

_READERS = (memref.LoadOp, simd.CopyOp, simd.IsAlignedOp)
_HARMLESS = (place.CountOp, place.LengthOp, check.ThatOp, scf.IfOp, scf.ForOp)


@dataclass(frozen=True)
class MergeLaunches(ModulePass):
    """Launch neighbouring cheap maps as one kernel, if none touches what another writes.

    A launch takes some microseconds, however little it does. Each map keeps its own work-groups.

        gpu.launch_func @kernels::@map blocks in (%m, ...)
        gpu.launch_func @kernels::@map_1 blocks in (%n, ...)

    becomes

        %both = arith.addi %m, %n
        gpu.launch_func @kernels::@maps blocks in (%both, ...)     // scf.if %group < %m ...
    """

    name = "merge-launches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in find(op, gpu.LaunchFuncOp):
            if (
                launch.parent is not None
                and _is_plain(launch)
                and len(run := _run_from(launch)) > 1
            ):
                _merge(op, run)


def _is_plain(launch: gpu.LaunchFuncOp) -> bool:
    """Whether its threads keep to themselves, and are too brief to need many registers."""
    module = SymbolTable.lookup_symbol(launch, launch.kernel.root_reference)
    others = launch.gridSizeY, launch.gridSizeZ, launch.blockSizeY, launch.blockSizeZ
    if (
        module is None
        or llvmx.ARCH in module.attributes
        or any(constant_of(n) != 1 for n in others)
    ):
        return False
    kernel = kernel_of(launch)
    return (
        FROM_GROUPS not in kernel.attributes
        and not contains(kernel, gpu.BarrierOp, gpu.GridDimOp, scf.WhileOp, func.CallOp)
        and all(llvmx.UNROLL in loop.attributes for loop in find(kernel, scf.ForOp))
        and all(
            op.dimension == X and op.parent_op() is kernel for op in find(kernel, gpu.BlockIdOp)
        )
    )


def _run_from(first: gpu.LaunchFuncOp) -> list[gpu.LaunchFuncOp]:
    """The launches that can wait for the last of them. An earlier fault must not be overtaken."""
    run, op = [first], first.next_op
    while op is not None and not can_fault(kernel_of(run[-1]).body):
        if isinstance(op, gpu.LaunchFuncOp) and _is_plain(op) and _can_join(run, op):
            run.append(op)
        elif not _may_overtake(op):
            break
        op = op.next_op
    return run


def _may_overtake(op: Operation) -> bool:
    """Whether the host may run this op before a launch that preceded it. Releases are moved."""
    if isinstance(op, place.AcquireOp):
        return op.space is not None and op.space.data is Space.DEVICE
    return isinstance(op, place.ReleaseOp) or all(
        isinstance(inner, _HARMLESS) or is_functional(type(inner)) or is_terminator(type(inner))
        for inner in (op, *nested_ops(op))
    )


def _can_join(run: Sequence[gpu.LaunchFuncOp], launch: gpu.LaunchFuncOp) -> bool:
    operands = [v for each in (*run, launch) for v in (each.gridSizeX, *each.kernelOperands)]
    clashes = (
        may_overlap(own, other, launch)
        for earlier in run
        for other, changed in _memories(earlier)
        for own, changes in _memories(launch)
        if changed or changes
    )
    return (
        threads_of(kernel_of(launch)) == threads_of(kernel_of(run[0]))
        and parameter_bytes(operands) <= Capabilities().parameter_bytes
        and not any(clashes)
    )


def _memories(launch: gpu.LaunchFuncOp) -> list[tuple[SSAValue, bool]]:
    """Each with whether the kernel may write to it."""
    pairs = zip(launch.kernelOperands, kernel_of(launch).body.block.args, strict=True)
    return [(v, _is_written(arg)) for v, arg in pairs if isinstance(v.type, MemRefType)]


def _is_written(memory: SSAValue) -> bool:
    return any(
        _is_written(use.operation.result)
        if isinstance(use.operation, place.WindowOp)
        else not (isinstance(use.operation, _READERS) and use.index == 0)
        for use in memory.uses
    )


def _merge(module: ModuleOp, run: Sequence[gpu.LaunchFuncOp]) -> None:
    b, parts = Builder.before(run[-1]), [kernel_of(launch) for launch in run]
    ops = list(b.point.block.ops)
    passed = ops[ops.index(run[0]) : ops.index(run[-1])]
    starts = [b.index(0)]
    for launch in run:
        starts.append(starts[-1] + b.max(b.value(launch.gridSizeX), 0))
    kernels = Kernels(module)
    with kernels.launch(b, "maps", starts[-1], threads_of(parts[0])) as t:
        for launch, part, start, stop in zip(run, parts, starts, starts[1:], strict=False):
            with b.if_((t.group >= start) & (t.group < stop)):
                group = t.group - start
                known: dict[SSAValue, SSAValue] = {
                    op.result: group.ssa for op in find(part, gpu.BlockIdOp)
                }
                b.inline(part.body, *b.values(launch.kernelOperands), known=known)

    for release in (op for op in passed if isinstance(op, place.ReleaseOp)):
        b.insert(detach(release))
    for launch, part in zip(run, parts, strict=True):
        remark(launch, f"one of {len(run)} loops that share a launch")
        erase(launch)
        if all(other.kernel != launch.kernel for other in find(module, gpu.LaunchFuncOp)):
            erase(part)
