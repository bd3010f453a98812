"""Whether a store in a nest of loops reaches every element of an array, as a test made beforehand.

Its position has to be linear in the counters. It covers the array if it starts where that does, and
each stride is the product of the counts of the counters with smaller ones, as with digits.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.arithmetic import CASTS, can_recompute, relation_of
from gpuopt.passes.analysis.induction import counts_by_one, limits_of
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.utils.extents import turns_between

_MOST_REACH = 2**56
"""Of one counter. Sums of these cannot overflow."""
_MOST_VALUES = 200


class Unforeseeable(Exception):
    """Something cannot be known before the nest runs."""


class _Form(NamedTuple):
    """An integer is `base` plus each counter times its stride, if both wrap to its width."""

    base: Value
    strides: dict[SSAValue, Value]


class Coverage:
    """Is told of the loops and conditions around a store, outermost first."""

    def __init__(self, b: Builder, nest: Operation):
        self.b, self.nest = b, nest
        self._counts: dict[SSAValue, Value] = {}
        self._groups: dict[SSAValue, tuple[SSAValue, Value]] = {}
        """By an item's number, that of its group and the size. Together they are one counter."""
        self._forms: dict[SSAValue, _Form] = {}
        self._copies: dict[SSAValue, SSAValue] = {}
        self._conditions: list[Value] = []

    def enter(self, loop: Operation) -> None:
        b, counters = self.b, loop.regions[0].block.args
        if isinstance(loop, par.GroupsOp):
            for group, item, *shape in zip(
                loop.group_ids, loop.item_ids, loop.counts, loop.sizes, strict=True
            ):
                count, size = map(self._before, shape)
                self._forms[group] = _Form(b.index(0), {group: b.index(1)})
                self._count(item, b.index(0), count * size)
                self._groups[item] = group, size
        elif isinstance(loop, par.WavefrontOp):
            for counter, length in zip(counters, loop.operands, strict=True):
                self._count(counter, b.index(0), self._before(length))
        elif counts_by_one(loop):
            *start, stop = map(self._before, limits_of(loop))
            self._count(counters[0], start[0] if start else b.index(0), stop)
        else:
            raise Unforeseeable

    def assume(self, condition: SSAValue, holds: bool) -> None:
        """It must be the same throughout, or cut off the end of one counter."""
        test = condition.owner
        if self._is_fixed(condition):
            self._conditions.append(self._before(condition).eq(int(holds)))
        elif isinstance(test, arith.AndIOp if holds else arith.OrIOp):
            for part in test.operands:
                self.assume(part, holds)
        elif isinstance(test, arith.XOrIOp) and constant_of(test.rhs):
            self.assume(test.lhs, not holds)
        elif isinstance(test, arith.CmpiOp) and relation_of(test)[1:] == ("lt" if holds else "ge"):
            form = self._form(test.lhs)
            self._require_within(form, 0, 2 ** min(bit_width(test.lhs.type) - 1, 56))
            strides = self._joined(form)
            if [stride.constant for stride in strides.values()] != [1]:
                raise Unforeseeable
            room = self.b.max(self.b.index(self._before(test.rhs)), 0) - form.base
            (counter,) = strides
            self._counts[counter] = self.b.min(self._counts[counter], room)
        else:
            raise Unforeseeable

    def covers(self, positions: Sequence[Sequence[SSAValue]], start: Value, length: Value) -> Value:
        """Each position is a sum, and should be the element after the one before it."""
        b, (form, *others) = self.b, (self._sum(terms) for terms in positions)
        for step, other in enumerate(others, 1):
            gap = _combine(Value.__sub__, other, form)
            self._conditions += [gap.base.eq(step), *(s.eq(0) for s in gap.strides.values())]
        strides = self._joined(form)
        digits = [(abs(stride), self._counts[counter]) for counter, stride in strides.items()]
        reach = b.index(len(positions))
        for stride, count in digits * len(digits):
            reach = b.select(stride.eq(reach), reach * count, reach)
        least = sum((b.min(span, 0) for span in self._spans(strides)), form.base)
        verdict = least.eq(start) & (reach >= length)
        for condition in (*self._conditions, *(count > 0 for count in self._counts.values())):
            verdict &= condition
        return verdict

    def _count(self, counter: SSAValue, start: Value, stop: Value) -> None:
        self._forms[counter] = _Form(start, {counter: self.b.index(1)})
        self._counts[counter] = stop if start.constant == 0 else turns_between(self.b, start, stop)

    def _sum(self, terms: Sequence[SSAValue]) -> _Form:
        return reduce(partial(_combine, Value.__add__), map(self._form, terms))

    def _form(self, value: SSAValue) -> _Form:
        if value not in self._forms:
            self._forms[value] = self._derive(value)
        return self._forms[value]

    def _derive(self, value: SSAValue) -> _Form:
        op = value.owner
        if len(self._forms) > _MOST_VALUES:
            raise Unforeseeable
        if self._is_fixed(value):
            return _Form(self.b.index(self._before(value)), {})
        if isinstance(op, CASTS):
            form, width = self._form(op.input), bit_width(op.input.type)
            if width < bit_width(value.type):
                half = 2 ** (width - 1)
                self._require_within(form, 0 if isinstance(op, arith.ExtUIOp) else -half, half)
            return form
        if not isinstance(op, (arith.AddiOp, arith.SubiOp, arith.MuliOp)):
            raise Unforeseeable
        left, right = map(self._form, op.operands)
        if isinstance(op, arith.MuliOp):
            if left.strides and right.strides:
                raise Unforeseeable
            moving, factor = (left, right.base) if left.strides else (right, left.base)
            return _Form(moving.base * factor, {c: s * factor for c, s in moving.strides.items()})
        return _combine(
            Value.__add__ if isinstance(op, arith.AddiOp) else Value.__sub__, left, right
        )

    def _joined(self, form: _Form) -> dict[SSAValue, Value]:
        """Its strides, with an item's number counting on through all the groups."""
        strides = dict(form.strides)
        for item, (group, size) in self._groups.items():
            if item in strides:
                self._conditions.append((strides[item] * size).eq(strides.pop(group, 0)))
            elif group in strides:
                raise Unforeseeable
        return strides

    def _spans(self, strides: dict[SSAValue, Value]) -> Iterator[Value]:
        """How far each counter moves it."""
        for counter, stride in strides.items():
            steps = self._counts[counter] - 1
            if stride.constant is None:
                self._conditions.append(self.b.in_range(steps | abs(stride), 2**28))
            elif stride.constant:
                most = _MOST_REACH // abs(int(stride.constant))
                self._conditions.append(self.b.in_range(steps, most))
            yield steps * stride

    def _require_within(self, form: _Form, low: int, high: int) -> None:
        b, spans = self.b, list(self._spans(self._joined(form)))
        for extreme in (b.min, b.max):
            end = sum((extreme(span, 0) for span in spans), form.base)
            self._conditions.append(b.in_range(end - low, high - low))

    def _is_fixed(self, value: SSAValue) -> bool:
        pending = [value]
        for seen, each in enumerate(pending):
            if defined_in(each, self.nest):
                op = each.owner
                if seen > _MOST_VALUES or not (isinstance(op, Operation) and can_recompute(op)):
                    return False
                pending += op.operands
        return True

    def _before(self, value: SSAValue) -> Value:
        """A value that is the same throughout the nest, computed before it."""
        if not self._is_fixed(value):
            raise Unforeseeable
        if isinstance(op := value.owner, Operation) and defined_in(value, self.nest):
            if value not in self._copies:
                for operand in op.operands:
                    self._before(operand)
                self.b.copy(op, self._copies)
            return self.b.value(self._copies[value])
        return self.b.value(value)


def _combine(join: Callable[[Value, Value], Value], left: _Form, right: _Form) -> _Form:
    zero = left.base.builder.index(0)
    strides = {
        counter: join(left.strides.get(counter, zero), right.strides.get(counter, zero))
        for counter in left.strides | right.strides
    }
    return _Form(join(left.base, right.base), strides)
