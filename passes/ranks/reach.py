"""Which elements of an array a range of a traversal's indices can read.

A position is understood if it is fixed, or follows the index: through sums, clamps, scaling, the
indices of inner loops, and the ascending positions that a filter has kept. Each rank then works
out its least and greatest value by interval arithmetic, as the program runs. Should a step wrap
around, it takes the whole array to be in reach.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import Enum, auto
from functools import cache
from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, OpResult, SSAValue

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import bit_width, i1, is_scalar
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.rewriting import defined_in, find, move_before

Loop: TypeAlias = fa.Traversal | fa.ForAllOp

_CASTS = (arith.IndexCastOp, arith.ExtSIOp, arith.TruncIOp)
_SUMS = (arith.AddiOp, arith.SubiOp)
_CLAMPS = (arith.MinSIOp, arith.MaxSIOp)
_QUOTIENTS = (arith.DivSIOp, arith.ShRSIOp)
_NEAR = 4096
"""Reads that are at most so far apart share one fetch."""
_WIDEST = 62
"""Sums of numbers with so many bits cannot wrap."""


class _Kind(Enum):
    FIXED = auto()
    INNER = auto()
    """It moves only with inner loops, so every index may reach as far as all do."""
    FOLLOWING = auto()


class _Form(NamedTuple):
    kind: _Kind
    course: Hashable
    """Equal for positions that stay near each other, and None for one that stays near 0."""


def index_of(loop: Loop) -> SSAValue:
    return loop.body.block.args[0]


def hoist_scalars(loop: Loop) -> None:
    """Fusion leaves lengths and shifts in bodies, where nothing before the loop could use them."""
    for op in nested_ops(loop.body):
        is_plain = op.results and not op.regions and all(map(is_scalar, op.result_types))
        if is_plain and is_trivial(op) and not any(defined_in(v, loop) for v in op.operands):
            move_before(loop, op)


class Reads:
    """The reads in a loop's body, of arrays from outside it, whose positions are understood."""

    def __init__(self, loop: Loop):
        self.loop = loop
        self._form = cache(self._find_form)
        self.forms = {
            op: form
            for op in find(loop.body, fa.ExtractOp)
            if not defined_in(op.array, loop)
            if (form := self._form(op.index)) and form.kind is not _Kind.INNER
        }

    def following(self) -> list[fa.ExtractOp]:
        return [op for op, form in self.forms.items() if form.kind is _Kind.FOLLOWING]

    def groups(self) -> list[list[fa.ExtractOp]]:
        """Those of one array that stay near each other."""
        groups: dict[Hashable, list[fa.ExtractOp]] = {}
        for op, form in self.forms.items():
            groups.setdefault((op.array, form), []).append(op)
        return list(groups.values())

    def _find_form(self, value: SSAValue) -> _Form | None:
        if value is index_of(self.loop):
            return _Form(_Kind.FOLLOWING, value)
        if not defined_in(value, self.loop):
            return _Form(_Kind.FIXED, None if _is_near(value) else value)
        if isinstance(op := value.owner, Block):
            bounds = _bounds_of(value)
            return _Form(_Kind.INNER, None) if bounds and all(map(self._form, bounds)) else None
        if isinstance(op, fa.ExtractOp):
            return _Form(_Kind.FOLLOWING, value) if _is_kept_position(op, self.loop) else None
        if not isinstance(op, (*_CASTS, *_SUMS, *_CLAMPS, *_QUOTIENTS, arith.MuliOp)):
            return None
        forms = [form for form in map(self._form, op.operands) if form]
        is_known = len(forms) == len(op.operands) and i1 not in op.operand_types
        return _combined(op, forms) if is_known else None


def _combined(op: Operation, forms: list[_Form]) -> _Form | None:
    leading = max(forms, key=lambda form: form.kind.value)
    courses = [form.course for form in forms]
    if isinstance(op, (*_CASTS, *_CLAMPS)):
        return leading
    if isinstance(op, _SUMS):
        if courses[1] is None or (courses[0] is None and isinstance(op, arith.AddiOp)):
            return _Form(leading.kind, courses[0] or courses[1])
        return _Form(leading.kind, (type(op), *courses))
    scales = isinstance(op, arith.MuliOp) or (constant_of(op.operands[1]) or 0) > 0
    if scales and {form.kind for form in forms} == {_Kind.FIXED, _Kind.FOLLOWING}:
        factor = op.operands[forms[1].kind is _Kind.FIXED]
        return _Form(leading.kind, (type(op), leading.course, factor))
    return None


def _is_near(value: SSAValue) -> bool:
    """As the 1 of `drop 1`, which is clamped to the length."""
    if isinstance(value.owner, arith.MinSIOp):
        return any(map(_is_near, value.owner.operands))
    return (number := constant_of(value)) is not None and abs(number) <= _NEAR


def _bounds_of(counter: SSAValue) -> list[SSAValue]:
    """The end of the loop that it counts, after the start unless that is 0."""
    block = counter.owner
    assert isinstance(block, Block)
    loop = block.parent_op()
    if isinstance(loop, (fa.Traversal, fa.ForAllOp)) and counter is index_of(loop):
        return [loop.length]
    return [loop.lb, loop.ub] if isinstance(loop, scf.ForOp) and counter is block.args[0] else []


def _is_kept_position(op: fa.ExtractOp, loop: Loop) -> bool:
    """Whether the loop goes through the indices that a filter has kept, as it does for rows."""
    kept, length = op.array, loop.length.owner
    if not (isinstance(kept, OpResult) and isinstance(kept.op, fa.GenerateOp)):
        return False
    is_all = isinstance(length, fa.LengthOp) and length.array.owner is kept.op
    filters = keep_condition(kept.op.body) is not None
    ascends = yielded(kept.op.body)[kept.index] is index_of(kept.op)
    return is_all and filters and ascends and op.index is index_of(loop)


class Interval(NamedTuple):
    least: Value
    most: Value
    holds: Value
    """Whether nothing has wrapped on the way."""


class Intervals:
    """Of understood positions, for `count` indices from `start` on, provided there are any."""

    def __init__(
        self,
        b: Builder,
        loop: Loop,
        start: Value,
        count: Value,
        share_of: Callable[[SSAValue], Value],
    ):
        """`share_of` gives an array's elements at those indices."""
        self.b, self.loop, self.start, self.count = b, loop, start, count
        self._share_of = share_of
        self.of = cache(self._checked)

    def _checked(self, value: SSAValue) -> Interval:
        least, most, holds = self._find(value)
        limit = 2 ** (min(bit_width(value.type), _WIDEST) - 1)
        return Interval(least, most, holds & (least >= -limit) & (most < limit))

    def _find(self, value: SSAValue) -> Interval:
        b, true = self.b, self.b.constant(1, i1)
        if value is index_of(self.loop):
            return Interval(self.start, self.start + self.count - 1, true)
        if not defined_in(value, self.loop):
            number = b.index(b.value(value))
            return Interval(number, number, true)
        if isinstance(op := value.owner, Block):
            *start, end = map(self.of, _bounds_of(value))
            least, _, holds = start[0] if start else (b.index(0), None, true)
            return Interval(least, b.max(end.most - 1, least), holds & end.holds)
        if isinstance(op, fa.ExtractOp):
            return self._kept(self._share_of(op.array))
        if isinstance(op, _CASTS):
            return self.of(op.input)
        return self._arithmetic(op, *map(self.of, op.operands))

    def _kept(self, positions: Value) -> Interval:
        b = self.b
        least, most = b.if_else(
            self.count > 0,
            lambda: [b.element(positions, k, checked=False) for k in (0, self.count - 1)],
            lambda: [self.count, self.count],
        )
        return Interval(least, most, b.constant(1, i1))

    def _arithmetic(self, op: Operation, x: Interval, y: Interval) -> Interval:
        b, holds = self.b, x.holds & y.holds
        if isinstance(op, arith.SubiOp):
            return Interval(x.least - y.most, x.most - y.least, holds)
        if isinstance(op, arith.MuliOp):
            sizes = [b.max(b.max(-z.least, z.most), 1) for z in (x, y)]
            holds &= sizes[0] <= b.index(2**_WIDEST) // sizes[1]
            ends = x.least * y.least, x.most * y.most  # One factor is fixed.
            return Interval(b.min(*ends), b.max(*ends), holds)
        assert isinstance(op, arith.SignlessIntegerBinaryOperation)
        least, most = (b.emit(type(op)(x[k].ssa, y[k].ssa)) for k in (0, 1))
        return Interval(least, most, holds)
