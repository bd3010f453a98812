from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value, Variables, unwrap
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import byte_width, index, is_scalar
from gpuopt.passes.analysis.loops import is_wide
from gpuopt.passes.memory.place import Chooser
from gpuopt.passes.memory.rooms import Rooms
from gpuopt.passes.rewriting import (
    erase,
    find,
    outermost,
    remark,
    replace_memref,
    rewrite,
    terminator,
    users,
)
from gpuopt.passes.utils.folds import sum_and_maximum
from gpuopt.passes.utils.hoisting import hoist_arithmetic
from gpuopt.passes.utils.sequential import in_sequence
from gpuopt.passes.utils.sides import on_side_of
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.errors import CompileError

_GRAIN = 4
"""Each iteration's room starts at a multiple of this, so that it can be moved in vectors."""
_WORTH_A_LAUNCH = 1 << 13
"""For each iteration of a batch. With larger arrays, a kernel for each inner loop is faster."""


@dataclass(frozen=True)
class ExpandTemporaries(ModulePass):
    """Give the arrays that a parallel loop's iterations make a place in one buffer, not the heap.

    The loop can then be a kernel. If their lengths differ, a scan of those first says where each
    iteration's room starts. If they would take too much in all, the loop runs in batches. If few or
    none would fit in a batch, the host runs the iterations, and the device their inner loops.

        par.for %n { ^bb0(%i): %t = place.alloc %length  %m = place.acquire write %t ... }

    becomes

        par.scan %n into(%ends) { ^bb0(%i): ... par.yield %length }
        %all = place.alloc %total
        scf.for %first = %c0 to %n step %batch {
          par.for %count { ^bb0(%k): %m = place.window %all[%start] ... }
        }
    """

    name = "expand-temporaries"

    most_bytes: int = 256 << 20
    """What the arrays of one batch may take."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.most_bytes < 1:
            raise CompileError("'most_bytes' of expand-temporaries must be positive")
        functions = Functions(op)
        loops = [(n, loop) for n, f in functions.items() for loop in outermost(f, par.Placed)]
        loops = [(n, loop) for n, loop in loops if loop.space is None and find(loop, place.AllocOp)]
        if not loops or place.COUNTED in op.attributes:
            return
        chooser = Chooser(functions, Capabilities())
        for name, loop in loops:
            if isinstance(loop, par.Loop) and chooser.is_candidate(loop, name):
                allocs = find(loop, place.AllocOp)
                theirs = {*allocs, *(user for alloc in allocs for user in users(alloc.result))}
                are_local = all(_is_local(a) and loop.body.is_ancestor(a) for a in allocs)
                if are_local and not chooser.obstacles.in_loop(loop, theirs):
                    self._expand(loop)

    def _expand(self, loop: par.Loop) -> None:
        hoist_arithmetic(loop)
        if not all(map(Rooms(loop).can_measure, find(loop, place.AllocOp))):
            return
        remark(loop, "the temporary arrays of all elements share one buffer")
        if not isinstance(loop, par.ForOp):
            loop = _store_results_first(loop)
        b, count = Builder.before(loop), Builder.before(loop).value(loop.length)
        size = sum(byte_width(place.element_of(a.result)) for a in find(loop, place.AllocOp))
        budget = max(self.most_bytes // size, 1)
        with b.if_(count > 0):
            shares = _Shares(b, loop, budget)
            suits = shares.largest <= budget  # If not, the array may well never be made.
            if any(map(is_wide, find(loop, par.Loop))):
                suits &= shares.largest // _WORTH_A_LAUNCH <= shares.batch
            with b.if_(suits):
                _run_in_batches(b, loop, shares)
            if suits.constant != 1:
                with b.else_(), b.for_(0, count) as i, on_side_of(b, loop):
                    b.inline(loop.body, i)
        erase(loop)


def _is_local(alloc: place.AllocOp) -> bool:
    only_acquired = all(
        isinstance(op, place.AcquireOp) and not op.part for op in users(alloc.result)
    )
    return only_acquired and is_scalar(place.element_of(alloc.result))


def _store_results_first(loop: par.Loop) -> par.ForOp:
    """Leave the loop only to read what a `par.for` before it has computed."""
    b, end, length = Builder.before(loop), terminator(loop.body), loop.length
    buffers = [b.alloc(b.max(b.value(length), 0), value.type) for value in end.operands]
    stored = Variables([b.acquire(buffer, Access.WRITE) for buffer in buffers])
    with on_side_of(b, loop), b.parallel_for(b.value(length)) as i:
        stored[i] = b.inline(loop.body, i)
    producer = b.previous
    assert isinstance(producer, par.ForOp)
    loaded = Variables([b.acquire(buffer, Access.READ) for buffer in buffers])
    loop.body.erase_block(loop.body.block, safe_erase=False)
    b.region([index], loaded.__getitem__, type(end)).move_blocks(loop.body)
    return producer


class _Shares:
    """Where each iteration's room lies. There is at least one iteration."""

    def __init__(self, b: Builder, loop: par.ForOp, budget: int):
        self.b, count = b, b.value(loop.length)
        rooms, allocs = Rooms(loop), find(loop, place.AllocOp)
        self.ends: Value | None = None
        if all(map(rooms.is_fixed, allocs)):
            self.largest = _rounded(b, rooms.before(b, allocs))
            fits = count <= budget // b.max(self.largest, 1)
            total = count * self.largest
        else:
            self.ends, largest = b.alloc(count, index), b.alloc(count, index)
            with on_side_of(b, loop):
                _scan(b, count, [self.ends, largest], lambda i: rooms.measure(b, allocs, i))
            total, self.largest = (
                b.acquire(m, Access.READ)[count - 1] for m in (self.ends, largest)
            )
            fits = (count <= 2**62 // b.max(self.largest, 1)) & (total <= budget)
        self.batch = b.select(fits, count, b.max(budget // b.max(self.largest, 1), 1)).named(
            "batch"
        )
        self.room = b.select(fits, total, self.batch * self.largest).named("room")

    def start(self, first: Value, k: Value) -> Value:
        """Of iteration `k` of the batch that begins with `first`."""
        b = self.b
        if self.ends is None:
            return k * self.largest
        ends = b.acquire(self.ends, Access.READ)
        before = [b.select(i > 0, ends[b.max(i - 1, 0)], 0) for i in (first + k, first)]
        return before[0] - before[1]


def _rounded(b: Builder, room: Value) -> Value:
    return b.ceil_div(room, _GRAIN) * _GRAIN


def _scan(b: Builder, count: Value, into: Sequence[Value], room: Callable[[Value], Value]) -> None:
    """The running total of the rooms, and their running maximum."""
    outputs = [b.acquire(buffer, Access.WRITE).ssa for buffer in into]
    body = b.region([index], lambda i: [_rounded(b, room(i))] * 2, par.YieldOp)
    neutral, join = unwrap([b.index(0)] * 2), sum_and_maximum(b)
    b.insert(par.ScanOp(count.ssa, neutral, outputs, [0, 1], body, join, commutative=True))


def _run_in_batches(b: Builder, loop: par.ForOp, shares: _Shares) -> None:
    count, originals = b.value(loop.length), find(loop, place.AllocOp)
    buffers = [b.alloc(shares.room, place.element_of(alloc.result)) for alloc in originals]
    with b.for_(0, count, shares.batch) as first, on_side_of(b, loop):
        with b.parallel_for(b.min(count - first, shares.batch)) as k:
            start = shares.start(first, k)
            rooms = [b.acquire(buffer, Access.READWRITE).ssa for buffer in buffers]
            rooms = [b.emit(place.WindowOp(memory, start.ssa)).ssa for memory in rooms]
            b.inline(loop.body, first + k)
        batch = b.previous
    assert batch is not None
    # The iterations of an inner loop take turns in their room.
    rewrite(batch, par.Loop, lambda b, op: in_sequence(b, op) if find(op, place.AllocOp) else None)
    for alloc, room in zip(find(batch, place.AllocOp), rooms, strict=True):
        if alloc.zeroed:
            at = Builder.before(alloc)
            with at.parallel_for(at.value(alloc.length)) as i:
                at.memory(room)[i] = 0
        for acquire in users(alloc.result):
            replace_memref(acquire.results[0], room)
            erase(acquire)
        erase(alloc)
