"""Writing a kernel in line with the host code that launches it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    FunctionType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, llvmx, par, place, simt
from gpuopt.dialects.builder import Builder, Memory, Operand, Value, unwrap
from gpuopt.dialects.kernels import X, arch_of, name_of
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import i32, i64
from gpuopt.passes.analysis.loops import LOOPS, can_fault
from gpuopt.passes.rewriting import contains, isolate
from gpuopt.passes.utils.sequential import run_in_order
from gpuopt.passes.utils.symbols import Functions, references

FROM_GROUPS = "gpu.from_groups"
"""Marks a kernel whose work-groups and shared memory are as the program has laid them out."""

_MODULE = "kernels"


class Thread:
    """One thread's view of its kernel."""

    def __init__(self, b: Builder, threads: int):
        self.b = b
        self.threads = threads
        self.lanes = min(threads, simt.WARP)
        self.warps = threads // self.lanes
        self.group = b.emit(gpu.BlockIdOp(X)).named("group")
        self.number = b.emit(gpu.ThreadIdOp(X)).named("thread")
        self.warp = (self.number // self.lanes).named("warp")
        self.lane = (self.number % self.lanes).named("lane")

    def barrier(self) -> None:
        self.b.insert(gpu.BarrierOp.create())

    def shuffle(self, mode: simt.Shuffle, values: Sequence[Value], by: Operand) -> list[Value]:
        operand = self.b.index(by).to(i32)
        return [self.b.emit(simt.ShuffleOp(mode, value.ssa, operand.ssa)) for value in values]

    def ballot(self, condition: Value) -> Value:
        return self.b.emit(simt.BallotOp(condition.ssa))

    def take_ticket(self, counter: Memory) -> Value:
        """The number of work-groups that got here earlier. Every thread of this one learns it."""
        ticket = self.b.scratch(i64, 1, shared=True)
        with self.b.if_(self.number.eq(0)):
            ticket[0] = counter.update(par.Change.ADD, 0, 1)
        self.barrier()
        return self.b.index(ticket[0])


class Kernels:
    """The `gpu.module` of a program, made when the first kernel is."""

    def __init__(self, module: ModuleOp):
        self.functions = Functions(module)
        homes = (op for op in module.ops if isinstance(op, gpu.ModuleOp) and not arch_of(op))
        if (home := next(homes, None)) is None:
            self.name, self.block = self.functions.fresh_name(_MODULE), Block()
        else:
            self.name, self.block = name_of(home), home.body.block
        self.copied = set(map(name_of, self.block.ops))

    @contextmanager
    def launch(
        self, b: Builder, hint: str, groups: Value, threads: int, resident: int | None = None
    ) -> Iterator[Thread]:
        """The `with` block is the kernel. It may use any scalar or device `memref` of the host.

        If `resident` is given, so many work-groups must fit in a multiprocessor's registers.
        """
        region = Region(Block())
        with b.at(InsertPoint.at_end(region.block)):
            yield Thread(b, threads)
            b.insert(gpu.ReturnOp([]))
        kernel, operands = self.define(b, hint, region, [threads, 1, 1])
        if resident is not None:
            kernel.attributes[llvmx.RESIDENT] = IntegerAttr(resident, i32)
        one = b.index(1).ssa
        grid, block = [groups.ssa, one, one], [b.index(threads).ssa, one, one]
        b.insert(gpu.LaunchFuncOp(self.reference(kernel), grid, block, None, operands))

    def define(
        self, b: Builder, hint: str, body: Region, shape: Sequence[int] | None
    ) -> tuple[gpu.FuncOp, list[SSAValue]]:
        """Make a kernel of the region. Also returns the values that a launch must pass."""
        operands = isolate(body)
        for parameter, operand in zip(body.block.args, operands, strict=True):
            if isinstance(operand.owner, place.AcquireOp) and parameter.name_hint is None:
                parameter.name_hint = operand.owner.buffer.name_hint
        taken = set(map(name_of, self.block.ops))
        while (name := self.functions.fresh_name(hint)) in taken:
            pass
        type_ = FunctionType.from_lists(body.block.arg_types, [])
        kernel = gpu.FuncOp(name, type_, body, kernel=True, known_block_size=shape)
        kernel.location = b.location
        self._add(kernel)
        return kernel, operands

    def reference(self, kernel: gpu.FuncOp) -> SymbolRefAttr:
        return SymbolRefAttr(self.name, [name_of(kernel)])

    def _add(self, kernel: Operation) -> None:
        if self.block.parent is None:
            module = gpu.ModuleOp(SymbolRefAttr(self.name), Region(self.block))
            module.properties["sym_name"] = StringAttr(self.name)
            module.location = kernel.location
            self.functions.module.body.block.add_op(module)
            self.functions.module.attributes["gpu.container_module"] = UnitAttr()
        pending = [kernel]
        for function in pending:
            run_in_order(function)
            self.block.add_op(function)
            for callee in references(function):
                if callee not in self.copied:
                    self.copied.add(callee)
                    pending.append(self.functions[callee].clone())


def guarded(
    b: Builder, region: Region, run: Callable[[], Sequence[Value]], safe: Sequence[Value]
) -> list[Value]:
    """`run` some code of the user's region. If it faults, go on with the `safe` values.

    Code that loops is guarded too, so that it is skipped once its inputs may be garbage.
    """
    if not (can_fault(region) or contains(region, *LOOPS)):
        return list(run())
    return b.emit_all(check.GuardOp(unwrap(safe), b.region([], run, check.YieldOp)))


@contextmanager
def guarding(b: Builder, region: Region) -> Iterator[None]:
    """Like `guarded`, for a `with` block that gives no values."""
    if not (can_fault(region) or contains(region, *LOOPS)):
        yield
        return
    with b.inside(block := Block()):
        yield
        b.insert(check.YieldOp())
    b.insert(check.GuardOp([], Region(block)))


@contextmanager
def device_words(
    b: Builder, name: str, count: Operand, *, zeroed: bool = False, mapped: bool = False
) -> Iterator[tuple[Value, Memory]]:
    """A buffer of 64-bit words for the length of the `with` block, and the device's view of it."""
    buffer = b.alloc(count, i64, zeroed=zeroed, mapped=mapped)
    words = b.acquire(buffer, Access.READWRITE if zeroed else Access.WRITE, Space.DEVICE)
    b.value(words.ssa).named(name)
    yield buffer, words
    b.insert(place.ReleaseOp(buffer.ssa))


def resident_groups(b: Builder, wanted: Value, per_unit: int) -> Value:
    """A grid that the device can hold all at once, for kernels that loop over their work."""
    return b.max(b.min(wanted, b.emit(simt.ComputeUnitsOp()) * per_unit), 1)
