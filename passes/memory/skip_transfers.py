from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, free_values
from gpuopt.passes.groups.sharing import Sharing
from gpuopt.passes.memory.coverage import Coverage, Unforeseeable
from gpuopt.passes.rewriting import contains, find, move_before, remark, users

_DEEPEST_POSITION = 16


@dataclass(frozen=True)
class SkipTransfers(ModulePass):
    """Do not send to the device a buffer that a kernel overwrites whole before it reads any of it.

    Whether it does mostly depends on sizes, so the host tests that. The kernel may read an element
    where it has just written it.

        %m = place.acquire readwrite %ys in device
        par.for %n on device { ^bb0(%i): ...  memref.store %x, %m[%i] }

    becomes

        scf.if %n_is_at_least_the_length { place.discard %ys }
        %m = place.acquire readwrite %ys in device
        ...
    """

    name = "skip-transfers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes or contains(op, place.DiscardOp):
            return
        for kernel in find(op, par.Placed):
            if kernel.on_device and not contains(kernel, place.AcquireOp, func.CallOp):
                memories = [
                    v for v in free_values(*kernel.regions) if isinstance(v.type, MemRefType)
                ]
                for memory in memories:
                    if _may_skip(memory, kernel, [v for v in memories if v is not memory]):
                        _skip(memory, kernel)


def _may_skip(memory: SSAValue, kernel: par.Placed, others: list[SSAValue]) -> bool:
    """Whether the kernel is all that uses it, and never sees what it held."""
    acquire, accesses = memory.owner, users(memory)
    if not (isinstance(acquire, place.AcquireOp) and acquire.access.data is place.Access.READWRITE):
        return False
    if acquire.buffer.type == place.records or not _only_acquires_between(acquire, kernel):
        return False
    if not all(kernel.is_ancestor(op) and op is not kernel for op in accesses):
        return False
    sharing, positions = Sharing(kernel), _Positions(memory)
    return all(sharing.are_apart(memory, other) for other in others) and all(
        isinstance(op, memref.StoreOp) or positions.is_stored_before(op, kernel) for op in accesses
    )


def _only_acquires_between(first: Operation | None, last: Operation) -> bool:
    while isinstance(first, place.AcquireOp):
        first = first.next_op
    return first is last


def _skip(memory: SSAValue, kernel: par.Placed) -> None:
    acquire = memory.owner
    assert isinstance(acquire, place.AcquireOp)
    for store in (op for op in find(kernel, memref.StoreOp) if op.memref is memory):
        b, draft = Builder.before(acquire), Block()
        try:
            with b.inside(draft):
                covers = _covers(b, store, kernel, b.emit(place.LengthOp(acquire.buffer)))
        except Unforeseeable:
            draft.erase(safe_erase=False)
            continue
        move_before(acquire, *draft.ops)
        with b.if_(covers):
            b.insert(place.DiscardOp(acquire.buffer))
        remark(store, "the array is not sent to the device if this overwrites all of it")
        return


def _covers(b: Builder, store: memref.StoreOp, kernel: par.Placed, length: Value) -> Value:
    coverage, positions = Coverage(b, kernel), _Positions(store.memref)
    (position,) = store.indices
    for inner in reversed(list(_outwards(store, kernel))):
        holder = inner.parent_op()
        assert holder is not None
        if not isinstance(holder, scf.IfOp):
            coverage.enter(holder)
        elif not positions.always_stores(holder, position):
            coverage.assume(holder.cond, inner.parent_region() is holder.true_region)
    return coverage.covers(position, length)


def _outwards(op: Operation | None, kernel: Operation) -> Iterator[Operation]:
    """The op, and those around it within the kernel."""
    while op is not None and op is not kernel:
        yield op
        op = op.parent_op()


class _Positions:
    """Compares the positions in a `memref` by how they are computed."""

    def __init__(self, memory: SSAValue):
        self.memory = memory
        self._numbers: dict[Hashable, int] = {}
        self._number = cache(self._number_anew)

    def always_stores(self, op: Operation, position: SSAValue) -> bool:
        if isinstance(op, memref.StoreOp) and op.memref is self.memory:
            return self._number(op.indices[0]) == self._number(position)
        return isinstance(op, scf.IfOp) and all(
            any(self.always_stores(inner, position) for inner in direct_ops(branch))
            for branch in op.regions
        )

    def is_stored_before(self, load: Operation, kernel: Operation) -> bool:
        if isinstance(load, memref.LoadOp):
            for op in _outwards(load, kernel):
                earlier = op.prev_op
                while earlier is not None:
                    if self.always_stores(earlier, load.indices[0]):
                        return True
                    earlier = earlier.prev_op
        return False

    def _number_anew(self, value: SSAValue, depth: int = 0) -> int:
        op = value.owner
        key: Hashable = value
        if isinstance(op, Operation) and op.dialect_name() == "arith" and depth < _DEEPEST_POSITION:
            operands = (self._number(operand, depth + 1) for operand in op.operands)
            key = (op.name, op.results.index(value), value.type, *op.properties.values(), *operands)
        return self._numbers.setdefault(key, len(self._numbers))
