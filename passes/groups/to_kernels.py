from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects import gpu, memref
from xdsl.dialects.builtin import DenseArrayBase, MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Block, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import llvmx, par, place, simt
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.locations import label_of, set_label
from gpuopt.dialects.regions import free_values
from gpuopt.dialects.types import i32
from gpuopt.passes.analysis.accesses import ATOMICS, is_private, origin
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.analysis.sharing import Sharing
from gpuopt.passes.gpu.kernels import FROM_GROUPS, Kernels
from gpuopt.passes.groups.local_memory import lay_out
from gpuopt.passes.groups.votes import spell_out_votes
from gpuopt.passes.memory.obstacles import sink_windows
from gpuopt.passes.rewriting import contains, erase, error, find, move_before, rewrite, substitute
from gpuopt.support.capabilities import DEEPEST_GROUP
from gpuopt.support.errors import CompileError

_DIMENSIONS = [gpu.DimensionAttr(dimension) for dimension in gpu.DimensionEnum]
_MOST_GROUPS = 2**31 - 1
_MOST_GROUPS_AT_ONCE = 65535
"""In the second and third dimensions."""
_SIGNALS = (*par.BARRIERS, simt.FenceOp, simt.SyncWarpOp, simt.LoadOp, simt.StoreOp)


@dataclass(frozen=True)
class GroupsToKernels(ModulePass):
    """Make a kernel and its launch of each `par.groups` on the device. Its barriers must converge.

    Sizes that are constant, and within `threads`, are fixed in the kernel. So are local arrays of
    constant length, up to `local_bytes`. The launch asks for the rest, and fails if the device has
    too little. A grid that is too high or deep for one launch takes several. Without `votes`,
    `par.any` is spelt out.

        par.groups(%n) of(%size) on device { %t = par.local %size ... par.barrier }

    becomes

        gpu.launch_func @kernels::@groups blocks in (%n, ...) threads in (%size, ...) ...
        gpu.module @kernels { gpu.func @groups(...) { %t = simt.shared %c0 ... gpu.barrier } }
    """

    name = "groups-to-kernels"

    threads: int = 1024
    """The most items that a work-group may have."""
    local_bytes: int = 48 << 10
    """The local memory that a work-group may use."""
    votes: bool = True
    """Whether the device has an instruction for `par.any`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.threads < 1 or self.local_bytes < 0:
            raise CompileError("a work-group needs at least 1 thread and 0 local bytes")
        found = [groups for groups in find(op, par.GroupsOp) if groups.on_device]
        if found:
            kernels = Kernels(op)
            for groups in found:
                self._launch(Builder.before(groups), kernels, groups)
                erase(groups)
            kernels.functions.remove_unused()

    def _launch(self, b: Builder, kernels: Kernels, groups: par.GroupsOp) -> None:
        if contains(groups, place.AcquireOp):
            raise error(groups, "a kernel cannot acquire a buffer: run hoist-acquires first")
        if not self.votes:
            spell_out_votes(groups)
        sink_windows(groups)
        _drop_needless_volatility(groups)
        distinct, read_only = _promises(groups)
        dynamic_bytes = lay_out(b, groups, self.local_bytes)
        ones = [b.index(1)] * (len(_DIMENSIONS) - len(groups.sizes))
        counts, sizes = (b.values(numbers) + ones for numbers in (groups.counts, groups.sizes))
        with _slabs(b, counts) as (firsts, counts):
            body = _body(b, groups, firsts, counts, sizes)
            kernel, operands = kernels.define(b, "groups", body, self._fixed(sizes))
            kernel.attributes[FROM_GROUPS] = UnitAttr()
            for promise, memories in (llvmx.DISTINCT, distinct), (llvmx.READ_ONLY, read_only):
                numbers = [n for n, operand in enumerate(operands) if operand in memories]
                kernel.attributes[promise] = DenseArrayBase.from_list(i32, numbers)
            launch = gpu.LaunchFuncOp(
                kernels.reference(kernel),
                unwrap(counts),
                unwrap(sizes),
                kernelOperands=operands,
                dynamicSharedMemorySize=dynamic_bytes,
            )
            set_label(b.insert(launch), label_of(groups))

    def _fixed(self, sizes: Sequence[Value]) -> list[int] | None:
        shape = [int(size.constant or 0) for size in sizes]
        fits = min(shape) > 0 and prod(shape) <= self.threads and shape[-1] <= DEEPEST_GROUP
        return shape if fits else None


def _drop_needless_volatility(groups: par.GroupsOp) -> None:
    """Nothing else can change an item's own memory, or a table."""

    def is_own(memory: SSAValue) -> bool:
        return is_private(memory) or isinstance(origin(memory).owner, place.TableOp)

    def load(b: Builder, op: simt.LoadOp) -> list[Value] | None:
        return [b.memory(op.source)[b.value(op.index)]] if is_own(op.source) else None

    def store(b: Builder, op: simt.StoreOp) -> list[Value] | None:
        plain = is_own(op.target)
        return b.emit_all(memref.StoreOp.get(op.value, op.target, [op.index])) if plain else None

    rewrite(groups, simt.LoadOp, load)
    rewrite(groups, simt.StoreOp, store)


def _promises(groups: par.GroupsOp) -> tuple[set[SSAValue], set[SSAValue]]:
    """The arrays that are distinct from all others, and those of them that are only read.

    LLVM would take a distinct array that the items write to be the same before and after a barrier.
    """
    sharing = Sharing(groups)
    arrays = [value for value in free_values(groups.body) if isinstance(value.type, MemRefType)]
    watched = {origin(op.source) for op in find(groups, simt.LoadOp)}
    read_only = {array for array in arrays if sharing.is_read_only(array)} - watched
    if contains(groups, *_SIGNALS, *ATOMICS):
        return read_only, read_only
    alone = {a for a in arrays if not any(a is not b and may_overlap(a, b, groups) for b in arrays)}
    return alone | read_only, read_only


@contextmanager
def _slabs(b: Builder, counts: Sequence[Value]) -> Iterator[tuple[list[Value], list[Value]]]:
    """Loop over the parts of a grid that one launch can take: their first groups, and counts."""
    firsts, parts = [b.index(0)] * len(counts), list(counts)
    large = [d for d in (2, 1) if counts[d].constant not in range(_MOST_GROUPS_AT_ONCE + 1)]
    for d in large:
        message = f"there are {{0}} work-groups in a row, but can be at most {_MOST_GROUPS}"
        b.check(counts[d] <= _MOST_GROUPS, message, counts[d])
    with ExitStack() as loops:
        for d in large:
            first = loops.enter_context(b.for_(0, counts[d], _MOST_GROUPS_AT_ONCE))
            firsts[d], parts[d] = first.to(i32), b.min(counts[d] - first, _MOST_GROUPS_AT_ONCE)
        yield firsts, parts


def _body(
    b: Builder,
    groups: par.GroupsOp,
    firsts: Sequence[Value],
    counts: Sequence[Value],
    sizes: Sequence[Value],
) -> Region:
    region = Region(Block())
    with b.at(InsertPoint.at_end(region.block)):
        for old, first, count, d in zip(
            groups.group_ids, firsts, counts, _DIMENSIONS, strict=False
        ):
            new = b.index(0) if count.constant == 1 else _group_id(b, first, d)
            old.replace_all_uses_with(new.ssa)
        for old, size, d in zip(groups.item_ids, sizes, _DIMENSIONS, strict=False):
            new = b.index(0) if size.constant == 1 else b.emit(gpu.ThreadIdOp(d))
            old.replace_all_uses_with(new.ssa)
        # The device's own register has a known range.
        own = {
            s.ssa: b.emit(gpu.BlockDimOp(d))
            for s, d in zip(sizes, _DIMENSIONS, strict=True)
            if s.constant is None
        }
        end = b.insert(gpu.ReturnOp([]))
    move_before(end, *list(groups.body.ops)[:-1])
    substitute(region, {size: register.ssa for size, register in own.items()})
    for barrier in find(region, par.BarrierOp):
        Builder.before(barrier).insert(gpu.BarrierOp.create())
        erase(barrier)
    return region


def _group_id(b: Builder, first: Value, dimension: gpu.DimensionAttr) -> Value:
    """The sum is below 2^31. The mask tells LLVM, which can then multiply it in 32 bits."""
    number = b.emit(gpu.BlockIdOp(dimension))
    return number if first.constant == 0 else b.index((number.to(i32) + first) & _MOST_GROUPS)
