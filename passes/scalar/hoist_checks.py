from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.arithmetic import tested_index
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.bounds.versions import awaiting_proof
from gpuopt.passes.rewriting import erase
from gpuopt.passes.scalar.nest_checks import hoist_from_nest
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class HoistChecks(ModulePass):
    """Make once, before a loop, each check that all its iterations make and that can be foreseen.

    Those are the invariant ones, those of an index that moves in even steps, through a whole
    rectangular nest if it can be, and those of the remainder of one that moves by one. The fault
    is the one that the check would have met first. A loop that prints keeps its checks. What
    `prove-ranges` will see to is left alone.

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

        @cache
        def prints(loop: Operation) -> bool:
            return Does.PRINT in footprints.of(loop).does

        for function in functions.values():
            later = {i for loop in awaiting_proof(function) for i in (loop, *nested_ops(loop))}
            ops = [inner for inner in nested_ops(function) if inner not in later]
            checks = [inner for inner in ops if isinstance(inner, check.ThatOp)]
            hoisted = [hoist_from_nest(that, prints) for that in checks]
            changed = hoist_from_loops(ops, footprints) or any(hoisted)
            if changed and len(function.body.blocks) == 1:
                simplify(function)


def hoist_from_loops(ops: Sequence[Operation], footprints: Footprints) -> bool:
    """From each of these ops that is a loop, the last first. Gives whether any check has moved."""
    changed = False
    for loop in filter(_step_of, reversed(ops)):
        checks = [that for that in loop.regions[0].ops if isinstance(that, check.ThatOp)]
        if checks and Does.PRINT not in footprints.of(loop).does:
            induction = Induction(loop)
            for that in checks:
                changed |= _hoist(that, induction)
    return changed


def _step_of(op: Operation) -> int:
    """Of a loop's `index` counter, if that is a constant, or else 0."""
    if isinstance(op, scf.ForOp) and op.step.type == index:
        return max(int(constant_of(op.step) or 0), 0)
    return int(isinstance(op, par.Loop))


def _hoist(that: check.ThatOp, loop: Induction) -> bool:
    position, modulus = _moving_index(that.condition, loop)
    slope = loop.slope(that.condition if position is None else position)
    if position is None and slope != 0:
        return False
    if any(v is not position and loop.slope(v) not in {0, _known(slope)} for v in that.details):
        return False
    if modulus is not None and (slope != 1 or _step_of(loop.loop) != 1):
        return False
    b = Builder.before(loop.loop)
    (start, stop), step = loop.bounds(b), _step_of(loop.loop)

    def detail(value: SSAValue, culprit: Value) -> Value:
        if value is position:
            return culprit
        at_start = loop.at(b, value, start)
        return at_start + (culprit - first) if loop.slope(value) else at_start

    def require(holds: Value, culprit: Value) -> None:
        details = (detail(value, culprit) for value in that.details)
        b.check((stop <= start) | holds, that.message.data, *details)

    with b.located(that):
        if position is None:
            require(loop.at(b, that.condition, start), start)
        else:
            assert isinstance(that.condition.owner, arith.CmpiOp)
            limit = loop.at(b, that.condition.owner.rhs, start)
            first, steps = loop.at(b, position, start), (stop - start - 1) // step
            if modulus is not None:
                _require_row(b, first, loop.at(b, modulus, start), steps, limit, require)
            elif isinstance(slope, int):
                _require_range(b, first, b.index(slope * step), steps, limit, require)
            else:
                stride = loop.at(b, position, start + step) - first
                _require_range(b, first, stride, steps, limit, require)
    erase(that)
    return True


def _known(slope: float | None) -> int:
    return slope if isinstance(slope, int) else 0


def _moving_index(condition: SSAValue, loop: Induction) -> tuple[SSAValue | None, SSAValue | None]:
    """What must be below an invariant limit. If it is a remainder, the two that it is that of."""
    position, modulus = tested_index(test := condition.owner), None
    if position is None or not isinstance(test, Operation) or loop.slope(test.operands[1]) != 0:
        return None, None
    if isinstance(position.owner, arith.RemUIOp) and loop.slope(position.owner.rhs) == 0:
        position, modulus = position.owner.operands
    return (position, modulus) if loop.slope(position) else (None, None)


def _require_row(
    b: Builder,
    first: Value,
    modulus: Value,
    steps: Value,
    limit: Value,
    require: Callable[[Value, Value], None],
) -> None:
    """A remainder that grows by one comes to the limit before it starts again, if it can."""
    column = first % b.select(modulus.eq(0), 1, modulus)  # The loop may never get to divide.
    room = b.select(b.in_range(column, limit), limit - column, 0)
    # If the index wraps round to zero on the way, so does the remainder.
    room = b.select(b.in_range(~first, room), limit - first, room)
    require(b.in_range(steps, room) | ~b.in_range(limit, modulus), first + room)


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
    if stride.constant == 1:
        require(_fits(b, first, steps, limit), b.select(starts_inside, limit, first))
        return
    room = b.select(stride < 0, first, limit - 1 - first)

    def exactly() -> None:
        most = room // b.select(distance.eq(0), 1, distance)
        holds = starts_inside & (distance.eq(0) | ~b.in_range(most, steps))
        require(holds, b.select(starts_inside, first + (most + 1) * stride, first))

    if distance.constant is not None:
        exactly()
        return
    span, modest = steps * distance, b.in_range(steps | distance, 2**31)
    lowest = first - b.select(stride < 0, span, 0)
    with b.if_(~_fits(b, lowest, span, b.select(modest, limit, 0))):
        exactly()  # Dividing is slow, so it is left for when a fault is likely.


def _fits(b: Builder, lowest: Value, span: Value, limit: Value) -> Value:
    """In an outer loop it is mostly `lowest` alone that changes, which costs one comparison."""
    return b.in_range(lowest, limit - b.binary(arith.MinUIOp, None, span, limit))
