"""How much room an iteration's temporary arrays may need, found without making any of them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, reduce

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.place import Access
from gpuopt.dialects.regions import inputs_of
from gpuopt.passes.analysis.aliases import may_alias
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import counts_by_one, limits_of
from gpuopt.passes.rewriting import contains, defined_in, find, ops_before
from gpuopt.passes.utils.points import Point

MOST_ROOM = 1 << 48
_MOST_TERMS = 1 << 12
"""Of a bound, so that their sum cannot overflow."""
_PLAIN = (scf.IfOp, scf.ForOp, scf.WhileOp, par.ReduceOp, check.ThatOp, place.WindowOp)


class Rooms:
    """A value is *known* if it follows from the counters and from arrays that the loop only reads.

    A length that is not, such as that of a filtered array, may still have a known bound.
    """

    def __init__(self, loop: par.Loop):
        self.loop = loop
        acquires = [*find(loop, place.AcquireOp), *(v.owner for v in inputs_of(loop))]
        self._written = [
            op.buffer
            for op in acquires
            if isinstance(op, place.AcquireOp) and op.access.data is not Access.READ
        ]
        self._is_known = cache(self._follows)
        self._bounds = cache(self._find_bounds)

    def can_measure(self, alloc: place.AllocOp) -> bool:
        bounds = self._bounds(alloc.length)
        return bounds is not None and all(map(self._can_enter, self._path(alloc, bounds)[:-1]))

    def is_fixed(self, alloc: place.AllocOp) -> bool:
        """Whether all iterations need the same."""
        bounds = self._bounds(alloc.length) or Counter()
        return not any(defined_in(value, self.loop) for value in bounds)

    def measure(self, b: Builder, allocs: Sequence[place.AllocOp], i: Value) -> Value:
        """The most elements that any of these arrays can have in that iteration."""
        point, most = Point(b, self.loop, {self.loop.body.block.args[0]: i}), b.index(0)
        for alloc in allocs:
            path = self._path(alloc, self._bounds(alloc.length) or [])
            most = b.max(most, self._descend(point, alloc, path))
        return most

    def _find_bounds(self, length: SSAValue) -> Counter[SSAValue] | None:
        """Known values, with repeats, whose sum, if none is negative, is at least the length."""
        if self._is_known(length):
            return Counter([length])
        match op := length.owner:
            case par.CompactOp() | par.ScanOp():
                return self._bounds(op.length)
            case arith.MinSIOp():
                return self._bounds(op.lhs) or self._bounds(op.rhs)
            case arith.SubiOp() if (less := constant_of(op.rhs)) is not None and less >= 0:
                return self._bounds(op.lhs)
            case arith.AddiOp() | arith.MaxSIOp() | arith.SelectOp():
                left, right = map(self._bounds, op.operands[-2:])
                if left and right:
                    both = left + right if isinstance(op, arith.AddiOp) else left | right
                    return both if both.total() <= _MOST_TERMS else None
        return None

    def _follows(self, value: SSAValue) -> bool:
        op = value.owner
        if isinstance(op, place.AcquireOp):
            is_written = any(may_alias(other, op.buffer, self.loop) for other in self._written)
            return not (is_written or defined_in(op.buffer, self.loop) or op.part)
        if not defined_in(value, self.loop):
            return not isinstance(value.type, MemRefType) or isinstance(op, place.TableOp)
        if isinstance(op, Operation):
            return self._can_repeat(op)
        owner = op.parent_op()
        return value is op.args[0] and owner is not None and counts_by_one(owner)

    def _can_repeat(self, op: Operation) -> bool:
        inside = list(op.walk())
        acquires = [inner for inner in inside if isinstance(inner, place.AcquireOp)]
        return (
            all(isinstance(o, _PLAIN) or only_reads(o) or o in acquires for o in inside)
            and all(self._is_known(acquire.result) for acquire in acquires)
            and all(map(self._is_known, inputs_of(op)))
        )

    def _path(self, alloc: place.AllocOp, bounds: Collection[SSAValue]) -> list[Operation]:
        """The ops from one in the loop's body to the alloc, or to one that the bounds precede."""
        path: list[Operation] = [alloc]
        while (parent := path[0].parent_op()) is not self.loop and parent is not None:
            path.insert(0, parent)
        while len(path) > 1 and not any(defined_in(value, path[-2]) for value in bounds):
            path.pop()
        return path

    def _can_enter(self, op: Operation) -> bool:
        if isinstance(op, scf.IfOp):
            return self._is_known(op.cond)
        return counts_by_one(op) and all(map(self._is_known, limits_of(op)))

    def _descend(self, point: Point, alloc: place.AllocOp, path: Sequence[Operation]) -> Value:
        """The checks on the way are made too, since the loads behind a bound may rely on them."""
        b, (op, *rest) = point.b, path
        for earlier in ops_before(op):
            checks = isinstance(earlier, check.ThatOp) or contains(earlier, check.ThatOp)
            if checks and self._can_repeat(earlier):
                point.run([earlier])
        if not rest:
            return self._room(b, alloc, point.__getitem__)

        def inside(known: Mapping[SSAValue, Value]) -> Value:
            inner = Point(b, self.loop, known)
            inner.copies |= point.copies
            return self._descend(inner, alloc, rest)

        if isinstance(op, scf.IfOp):
            taken, other = (lambda: [inside({})]), (lambda: [b.index(0)])
            is_then = rest[0].parent_region() is op.true_region
            return b.if_else(point[op.cond], *((taken, other) if is_then else (other, taken)))[0]
        *start, stop = point.values(limits_of(op))
        first, counter = sum(start, b.index(0)), op.regions[0].block.args[0]
        return b.accumulate(
            stop - first, [b.index(0)], lambda k, most: [b.max(most, inside({counter: first + k}))]
        )[0]

    def before(self, b: Builder, allocs: Sequence[place.AllocOp]) -> Value:
        """The same for arrays that are fixed, computed before the loop."""
        return reduce(b.max, (self._room(b, alloc, b.value) for alloc in allocs))

    def _room(self, b: Builder, alloc: place.AllocOp, value: Callable[[SSAValue], Value]) -> Value:
        """No memory holds `MOST_ROOM`, so a term may stop there."""
        bounds = self._bounds(alloc.length) or Counter()
        terms = (b.min(b.max(value(bound), 0), MOST_ROOM) * n for bound, n in bounds.items())
        return reduce(Value.__add__, terms)
