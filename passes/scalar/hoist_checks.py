from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1
from gpuopt.passes.affine import as_linear, at_start, is_linear, nests_around, tested_index
from gpuopt.passes.footprints import Does, Footprints
from gpuopt.passes.induction import Induction, bounds_of, counts_by_one
from gpuopt.passes.rewriting import defined_in, erase, find
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.symbols import Functions


@dataclass(frozen=True)
class HoistChecks(ModulePass):
    """Make once, before a loop, each check that all its iterations make and that can be foreseen.

    Those are the invariant ones, and those of an index that moves in even steps, through a whole
    rectangular nest if it can be. The fault is the one that the check would have met first. A loop
    that prints keeps its checks.

        scf.for %i = %c0 to %n { %ok = arith.cmpi ult, %i, %length  check.that %ok ... }

    becomes

        %ok = ...                       // %n <= %length
        check.that %ok
        scf.for %i = %c0 to %n { ... }
    """

    name = "hoist-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        functions = Functions(op)
        footprints = Footprints(functions)
        for function in functions.values():
            changed = (
                sum(_hoist_from_nest(that, footprints) for that in find(function, check.ThatOp)) > 0
            )
            for loop in filter(counts_by_one, reversed(nested_ops(function))):
                checks = [that for that in loop.regions[0].ops if isinstance(that, check.ThatOp)]
                if checks and Does.PRINT not in footprints.of(loop).does:
                    induction = Induction(loop)
                    for that in checks:
                        changed |= _hoist(that, induction)
            if changed and len(function.body.blocks) == 1:
                simplify(function)


def _hoist_from_nest(that: check.ThatOp, footprints: Footprints) -> bool:
    """An index that is linear in the counters is at its extremes in the corners of the nest."""
    position = tested_index(test := that.condition.owner)
    if position is None or not isinstance(test, Operation):
        return False
    fixed = [test.operands[1], *(detail for detail in that.details if detail is not position)]
    nests = (n for n in nests_around(that) if len(n) > 1 and is_linear(position, n))
    nest = next((n for n in nests if not any(defined_in(value, n[0]) for value in fixed)), None)
    if nest is None or Does.PRINT in footprints.of(nest[0]).does:
        return False
    b = Builder.before(nest[0])
    form, bounds = as_linear(b, position, nest), [bounds_of(b, loop) for loop in nest]
    least = most = at_start(b, form, nest)
    modest, empty = b.in_range(least, 2**60), b.constant(0, i1)
    for stride, (start, stop) in zip(form.strides, bounds, strict=True):
        empty |= stop <= start
        if stride.constant != 0:
            modest &= b.in_range(
                (stop - start) | abs(stride), 2**60 if abs(stride).constant == 1 else 2**28
            )
            reach = (stop - start - 1) * stride
            least, most = least + b.min(reach, 0), most + b.max(reach, 0)
    limit = b.value(test.operands[1])
    with b.located(that), ExitStack() as stack:
        # A fault is likely here, and is found by going through the nest with nothing but the check.
        stack.enter_context(
            b.if_(~(empty | modest & b.in_range(least, limit) & b.in_range(most, limit)))
        )
        at = form.base
        for stride, (start, stop) in zip(form.strides, bounds, strict=True):
            if stride.constant != 0:
                at += stack.enter_context(b.for_(start, stop)) * stride
        details = (at if v is position else b.value(v) for v in that.details)
        b.check(b.in_range(at, limit), that.message.data, *details)
    erase(that)
    return True


def _hoist(that: check.ThatOp, loop: Induction) -> bool:
    position = _moving_index(that.condition, loop)
    fixed = [v for v in that.details if v is not position] + [that.condition] * (position is None)
    if any(loop.slope(value) != 0 for value in fixed):
        return False
    b = Builder.before(loop.loop)
    start, stop = loop.bounds(b)

    def require(holds: Value, culprit: Value) -> None:
        details = (culprit if v is position else loop.at(b, v, start) for v in that.details)
        b.check((stop <= start) | holds, that.message.data, *details)

    with b.located(that):
        if position is None:
            require(loop.at(b, that.condition, start), start)
        else:
            assert isinstance(that.condition.owner, arith.CmpiOp)
            limit = loop.at(b, that.condition.owner.rhs, start)
            first, slope = loop.at(b, position, start), loop.slope(position)
            known = isinstance(slope, int)
            stride = b.index(slope or 0) if known else loop.at(b, position, start + 1) - first
            _require_range(b, first, stride, stop - start - 1, limit, require)
    erase(that)
    return True


def _moving_index(condition: SSAValue, loop: Induction) -> SSAValue | None:
    position = tested_index(test := condition.owner)
    if position is None or not isinstance(test, Operation):
        return None
    return position if loop.slope(position) and loop.slope(test.operands[1]) == 0 else None


def _require_range(
    b: Builder,
    first: Value,
    stride: Value,
    steps: Value,
    limit: Value,
    require: Callable[[Value, Value], None],
) -> None:
    """Every comparison is unsigned, and nothing is multiplied that could overflow."""
    starts_inside, distance = b.in_range(first, limit), abs(stride)
    room = b.select(stride < 0, first, limit - 1 - first)

    def exactly() -> None:
        most = room // b.select(distance.eq(0), 1, distance)
        holds = starts_inside & (distance.eq(0) | ~b.in_range(most, steps))
        require(holds, b.select(starts_inside, first + (most + 1) * stride, first))

    if distance.constant is not None:
        exactly()
        return
    modest = b.in_range(steps | distance, 2**31)
    with b.if_(~(starts_inside & modest & ~b.in_range(room, steps * distance))):
        exactly()  # Dividing is slow, so it is left for when a fault is likely.
