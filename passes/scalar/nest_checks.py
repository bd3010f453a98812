"""Making a check before a whole rectangular nest of loops."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce
from operator import or_

from xdsl.ir import Operation

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.affine import as_linear, is_linear, nests_around, stays_below
from gpuopt.passes.analysis.arithmetic import tested_index
from gpuopt.passes.analysis.induction import bounds_of
from gpuopt.passes.rewriting import defined_in, erase


def hoist_from_nest(that: check.ThatOp, prints: Callable[[Operation], bool]) -> bool:
    """From the largest nest for which it is invariant, or tests an index that is linear."""
    for nest in nests_around(that):
        if len(nest) > 1 and _can_foresee(that, nest) and not prints(nest[0]):
            b = Builder.before(nest[0])
            with b.located(that):
                _check_before(b, that, nest)
            erase(that)
            return True
    return False


def _can_foresee(that: check.ThatOp, nest: Sequence[Operation]) -> bool:
    moving = {value for value in that.operands if defined_in(value, nest[0])}
    if not moving:
        return True
    position = tested_index(test := that.condition.owner)
    if position is None or not isinstance(test, Operation) or defined_in(test.operands[1], nest[0]):
        return False
    return moving <= {that.condition, position} and is_linear(position, nest)


def _check_before(b: Builder, that: check.ThatOp, nest: Sequence[Operation]) -> None:
    bounds = [bounds_of(b, loop) for loop in nest]
    is_empty = reduce(or_, (stop <= start for start, stop in bounds))
    if not defined_in(that.condition, nest[0]):
        b.check(is_empty | b.value(that.condition), that.message.data, *b.values(that.details))
        return
    assert isinstance(that.condition.owner, Operation)
    position, limit = that.condition.owner.operands
    form = as_linear(b, position, nest)
    with ExitStack() as stack:
        # A fault is likely, and is found by going through the nest with nothing but the check.
        stack.enter_context(b.if_(~(is_empty | stays_below(b, form, nest, b.value(limit)))))
        at = form.base
        for stride, (start, stop) in zip(form.strides, bounds, strict=True):
            if stride.constant != 0:
                at += stack.enter_context(b.for_(start, stop)) * stride
        details = (at if value is position else b.value(value) for value in that.details)
        b.check(b.in_range(at, b.value(limit)), that.message.data, *details)
