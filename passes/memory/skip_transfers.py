from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, free_values, outwards
from gpuopt.passes.analysis.accesses import origin, unwindowed
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.analysis.places import Place, Places
from gpuopt.passes.analysis.sharing import Sharing
from gpuopt.passes.memory.coverage import Coverage, Unforeseeable
from gpuopt.passes.rewriting import contains, find, move_before, remark, users


@dataclass(frozen=True)
class SkipTransfers(ModulePass):
    """Do not send to the device a buffer that a kernel overwrites whole before it reads any of it.

    Whether it does mostly depends on sizes, so the host tests that. The kernel may read an element
    where it has just written it. Where a part is acquired, only that part counts. A new buffer
    is not cleared either, which also helps a task's kernel on the host.

        %m = place.acquire readwrite %ys in device
        par.for %n on device { ^bb0(%i): ...  memref.store %x, %m[%i] }

    becomes

        scf.if %n_is_at_least_the_length { place.discard %ys in device }
        %m = place.acquire readwrite %ys in device
        ...
    """

    name = "skip-transfers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes or contains(op, place.DiscardOp):
            return
        for kernel in find(op, par.Placed):
            if _is_candidate(kernel):
                used = (v for v in free_values(*kernel.regions) if isinstance(v.type, MemRefType))
                memories = list(dict.fromkeys(map(origin, used)))
                for memory in [each for each in memories if _may_skip(each, kernel, memories)]:
                    _skip(memory, kernel)


def _is_candidate(kernel: par.Placed) -> bool:
    is_launch = kernel.on_device or isinstance(kernel.parent_op(), par.TaskOp)
    is_plain = not contains(kernel, place.AcquireOp, func.CallOp)
    return (
        is_launch and is_plain and kernel.space is not None and check.COLD not in kernel.attributes
    )


def _may_skip(memory: SSAValue, kernel: par.Placed, memories: list[SSAValue]) -> bool:
    """Whether the kernel is all that uses it, and never sees what it held."""
    acquire, accesses = memory.owner, _accesses(memory)
    if not (isinstance(acquire, place.AcquireOp) and acquire.access.data is place.Access.READWRITE):
        return False
    is_new = isinstance(alloc := acquire.buffer.owner, place.AllocOp) and alloc.zeroed is not None
    if acquire.buffer.type == place.records or not (kernel.on_device or is_new):
        return False
    if not _nothing_touches_memory_between(acquire, kernel):
        return False
    if not all(kernel.is_ancestor(op) and op is not kernel for op in accesses):
        return False
    sharing, stores = Sharing(kernel), _Stores(memory, kernel)
    others = (other for other in memories if other is not memory)
    return all(sharing.are_apart(memory, other) for other in others) and all(
        isinstance(op, memref.StoreOp) or stores.precede(op) for op in accesses
    )


def _accesses(memory: SSAValue) -> list[Operation]:
    """Those through its windows too."""
    found = (
        _accesses(op.result) if isinstance(op, place.WindowOp) else [op] for op in users(memory)
    )
    return [op for ops in found for op in ops]


def _nothing_touches_memory_between(first: Operation | None, last: Operation) -> bool:
    while first and first is not last and (isinstance(first, place.AcquireOp) or is_trivial(first)):
        first = first.next_op
    return first is last


def _skip(memory: SSAValue, kernel: par.Placed) -> None:
    acquire, stores = memory.owner, _Stores(memory, kernel)
    assert isinstance(acquire, place.AcquireOp)
    for row in stores.rows():
        b, draft = Builder.before(kernel), Block()
        try:
            with b.inside(draft):
                covers = _covers(b, row, stores, acquire)
        except Unforeseeable:
            draft.erase(safe_erase=False)
            continue
        move_before(kernel, *draft.ops)
        space = place.Space.DEVICE if kernel.on_device else place.Space.HOST
        with b.if_(covers):
            b.insert(place.DiscardOp(acquire.buffer, space, acquire.part))
        move_before(kernel, *_views(acquire, kernel))
        spared = "sent to the device" if kernel.on_device else "cleared"
        remark(row[0], f"the array is not {spared} if this overwrites all of it")
        return


def _views(op: Operation, kernel: Operation) -> Iterator[Operation]:
    """An acquire or a window, and then the windows of it that are made before the kernel."""
    yield op
    for user in users(op.results[0]):
        if not kernel.is_ancestor(user):
            yield from _views(user, kernel)


def _covers(b: Builder, row: list[Operation], stores: "_Stores", acquire: place.AcquireOp) -> Value:
    start, length = b.values(acquire.part) or (b.index(0), b.emit(place.LengthOp(acquire.buffer)))
    coverage = Coverage(b, stores.kernel)
    for inner in reversed(list(outwards(row[0], stores.kernel))):
        holder = inner.parent_op()
        assert holder is not None
        if not isinstance(holder, scf.IfOp):
            coverage.enter(holder)
        elif not all(stores.are_sure(holder, stores.places.of(store)) for store in row):
            coverage.assume(holder.cond, inner.parent_region() is holder.true_region)
    return coverage.covers([unwindowed(store)[1] for store in row], start, length)


class _Stores:
    """Those of a kernel to a `memref`, at its own type."""

    def __init__(self, memory: SSAValue, kernel: Operation):
        self.kernel, self.places = kernel, Places(kernel)
        stores = (op for op in find(kernel, memref.StoreOp) if len(op.indices) == 1)
        self._places: dict[Operation, Place] = {
            op: self.places.of(op) for op in stores if unwindowed(op)[0] is memory
        }

    def rows(self) -> Iterator[list[Operation]]:
        """Those that one block makes to neighbouring elements."""
        neighbours: dict[tuple[Block | None, Hashable], dict[int, Operation]] = {}
        for store, where in self._places.items():
            terms, constant = where.low_bits
            neighbours.setdefault((store.parent, terms), {}).setdefault(constant, store)
        for stores in neighbours.values():
            row = takewhile(stores.__contains__, count(min(stores)))
            yield [stores[constant] for constant in row]

    def are_sure(self, op: Operation, where: Place) -> bool:
        """Whether the op stores there, whichever way it goes."""
        return self._places.get(op) == where or (
            isinstance(op, scf.IfOp)
            and all(
                any(self.are_sure(inner, where) for inner in direct_ops(branch))
                for branch in op.regions
            )
        )

    def precede(self, load: Operation) -> bool:
        if isinstance(load, memref.LoadOp):
            where = self.places.of(load)
            for op in outwards(load, self.kernel):
                earlier = op.prev_op
                while earlier is not None:
                    if self.are_sure(earlier, where):
                        return True
                    earlier = earlier.prev_op
        return False
