from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width, i64, index, is_integer
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.analysis.footprints import Footprints
from gpuopt.passes.analysis.induction import counts_by_one
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.rewriting import defined_in, find, remark, rewrite, terminator
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.scopes import shares_records
from gpuopt.passes.utils.extents import MOST_TURNS
from gpuopt.passes.utils.symbols import Functions

_MIRRORED = str.maketrans("lg", "gl")


@dataclass(frozen=True)
class WhileToFor(ModulePass):
    """Turn a `while` that counts up or down to a fixed bound into a `for`, and carry no counters.

    If the counter might wrap round before it gets there, the `while` stays, around a `for` that
    runs up to that point.

        scf.while (%i = %first) { %i < %n } do { body  scf.yield %i + 1 }

    becomes

        scf.for %k = %zero to %trips { %i = %first + %k  body }
    """

    name = "while-to-for"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not shares_records(op):
            return
        footprints = Footprints(Functions(op))
        rewrite(op, scf.WhileOp, lambda b, loop: _as_for(b, loop, footprints))
        for loop in filter(counts_by_one, reversed(find(op, scf.ForOp))):
            _compute_counters(loop)
        Simplify().apply(ctx, op)


class _Test(NamedTuple):
    """`counter relation bound`, where the counter may be widened first."""

    counter: BlockArgument
    widened: SSAValue
    relation: str
    bound: SSAValue
    step: int

    @property
    def is_signed(self) -> bool:
        return self.relation[0] != "u" and not isinstance(self.widened.owner, arith.ExtUIOp)

    @property
    def end_of_type(self) -> int:
        """The last value before the counter wraps round."""
        size = 2 ** bit_width(self.counter.type)
        least = -size // 2 if self.is_signed else 0
        return least + size - 1 if self.step > 0 else least


def _as_for(b: Builder, loop: scf.WhileOp, footprints: Footprints) -> Sequence[Value] | None:
    test = _find_test(loop)
    if test is None or not all(footprints.of(op).only_reads for op in loop.before_region.ops):
        return None
    remark(loop, "this while loop counts, and becomes a for loop")

    def step(_: Value, *state: Value) -> list[Value]:
        return b.inline(loop.after_region, *b.inline(loop.before_region, *state)[1:])

    def stretch(*state: Value) -> list[Value]:
        goes_on = b.inline(loop.before_region, *state)[0]
        trips = b.select(goes_on, _trips(b, test, state[test.counter.index]), 0)
        state = tuple(b.accumulate(trips, state, step))
        again, *results = b.inline(loop.before_region, *state)
        return [again, *state, *results]

    initial = b.values(loop.arguments)
    if _may_wrap(test, loop.arguments[test.counter.index]):
        return b.repeat(initial, stretch)[len(initial) :]
    return stretch(*initial)[1 + len(initial) :]


def _find_test(loop: scf.WhileOp) -> _Test | None:
    condition, *passed = terminator(loop.before_region).operands
    if not isinstance(compare := condition.owner, arith.CmpiOp):
        return None
    relation = relation_of(compare)
    widened, bound = compare.operands
    if defined_in(bound, loop):
        widened, bound, relation = bound, widened, relation.translate(_MIRRORED)
    widens = isinstance(widened.owner, (arith.ExtSIOp, arith.ExtUIOp))
    counter = (
        widened.owner.operands[0] if isinstance(widened.owner, Operation) and widens else widened
    )
    if counter.owner is not loop.before_region.block or defined_in(bound, loop):
        return None
    assert isinstance(counter, BlockArgument)
    inside = (a for a, v in zip(loop.after_region.block.args, passed, strict=True) if v is counter)
    following = terminator(loop.after_region).operands[counter.index]
    step = next((s for a in inside if (s := _constant_step(a, following))), None)
    if step is None or (relation[0] == "u" and isinstance(widened.owner, arith.ExtSIOp)):
        return None
    if relation == "ne":
        approaches = abs(step) == 1 and not widens
    else:
        approaches = relation[1] == ("l" if step > 0 else "g")
    return _Test(counter, widened, relation, bound, step) if approaches else None


def _increment(value: SSAValue, following: SSAValue) -> tuple[int, SSAValue] | None:
    """The sign and the amount of what is added to `value`."""
    match op := following.owner:
        case arith.AddiOp() if value in op.operands:
            return 1, op.rhs if op.lhs is value else op.lhs
        case arith.SubiOp() if op.lhs is value:
            return -1, op.rhs
    return None


def _constant_step(value: SSAValue, following: SSAValue) -> int | None:
    sign, amount = _increment(value, following) or (0, value)
    number = constant_of(amount)
    return sign * number if isinstance(number, int) and bit_width(value.type) > 1 else None


def _may_wrap(test: _Test, first: SSAValue) -> bool:
    """Or take more trips than an `index` can count."""
    ranges, is_up = Ranges(), test.step > 0
    bound, start = ranges.of(test.bound), ranges.of(first)
    if bit_width(first.type) == 64:
        distance = bound.most - start.least if is_up else start.most - bound.least
        is_plain = test.relation[0] == "s" or (test.relation[0] == "u" and start.least >= 0)
        if not is_plain or distance + (test.relation[-1] == "e") > MOST_TURNS:
            return True
    if test.relation == "ne":
        return False
    overshoot = abs(test.step) - (test.relation[2] == "t")
    if overshoot == 0 and test.widened is test.counter and bit_width(first.type) < 64:
        return False
    if not test.is_signed and bound.least < 0:
        return True
    if is_up:
        return bound.most + overshoot > test.end_of_type
    return bound.least - overshoot < test.end_of_type


def _trips(b: Builder, test: _Test, first: Value) -> Value:
    """Until the test fails or the counter wraps round, given that `first` passes."""
    last = b.value(test.bound)
    if test.relation[-1] == "t" or test.relation == "ne":
        last -= 1 if test.step > 0 else -1
    if test.widened is not test.counter:
        if test.relation[0] == "s":
            last = (b.min if test.step > 0 else b.max)(last, test.end_of_type)
        elif test.step > 0:
            last = b.binary(arith.MinUIOp, None, last, test.end_of_type)
        last = last.to(first.type)
    distance = last - first if test.step > 0 else first - last
    if distance.type not in (i64, index):
        distance = b.emit(arith.ExtUIOp(distance.ssa, i64))
    further = b.index(distance) // abs(test.step)
    if bit_width(first.type) == 64:
        further = b.binary(arith.MinUIOp, None, further, MOST_TURNS - 1)
    return further + 1


def _compute_counters(loop: scf.ForOp) -> None:
    """An integer that grows by the same amount each time follows from the loop's own counter."""
    (counter, *carried), end = loop.body.block.args, terminator(loop.body)
    for number, (value, initial) in enumerate(zip(carried, loop.iter_args, strict=True)):
        sign, amount = _increment(value, end.operands[number]) or (0, value)
        if not sign or defined_in(amount, loop) or not is_integer(value.type):
            continue
        b = Builder.before(loop)
        first, step, start = b.value(initial), b.value(amount) * sign, b.value(loop.lb)
        trips = b.select(start < b.value(loop.ub), b.value(loop.ub) - start, 0)
        loop.res[number].replace_all_uses_with((first + _wrapped(trips, first) * step).ssa)
        with b.at(InsertPoint.at_start(loop.body.block)):
            now = first + _wrapped(b.value(counter) - start, first) * step
        value.replace_all_uses_with(now.ssa)


def _wrapped(count: Value, like: Value) -> Value:
    return (count & 1 if bit_width(like.type) == 1 else count).to(like.type)
