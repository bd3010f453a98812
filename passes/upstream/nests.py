"""Building nests of loops over all the points of a box, and reductions over them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.locations import to_position
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, index, is_scalar
from gpuopt.passes.analysis.operators import neutral_of, plain_operator
from gpuopt.passes.arrays.infer_associativity import prove_associative
from gpuopt.passes.utils.extents import MOST_TURNS, turns_between
from gpuopt.support.remarks import add_remark

Point: TypeAlias = Sequence[Value]
Operator: TypeAlias = Callable[[Value, Value], Value]
Terms: TypeAlias = Callable[[Point], Sequence[Value]]

ATOMIC_KINDS = (
    *("addf", "addi", "assign", "maximumf", "maxsi", "maxui", "minimumf", "minsi", "minui"),
    *("mulf", "muli", "ori", "andi", "maxnumf", "minnumf"),
)
"""The `arith` ops that MLIR's numbered kinds of update and reduction stand for."""


def operator_named(name: str) -> Operator:
    """The `arith` op of this name."""
    kind: Any = next(op for op in arith.Arith.operations if op.name == f"arith.{name}")
    return lambda x, y: x.builder.emit(kind(x.ssa, y.ssa))


def operator_in(b: Builder, region: Region) -> Operator:
    return lambda x, y: b.inline(region, x, y)[0]


def neutral_element(b: Builder, operator: Operator, type_: Attribute) -> Value | None:
    region = _as_region(b, operator, type_)
    prove_associative(region)
    op = plain_operator(region, 0)
    number = None if op is None else neutral_of(op)
    if isinstance(last := yielded(region)[0].owner, (arith.MinnumfOp, arith.MaxnumfOp)):
        number = float("nan") if set(last.operands) == set(region.block.args) else None
    region.drop_all_references()
    return None if number is None else b.constant(number, type_)


def trips(b: Builder, start: Value, stop: Value, step: Value) -> Value:
    b.check(step > 0, "the step of a loop must be positive, and is {0}", step)
    if step.constant == 1:
        return turns_between(b, start, stop)
    count = (stop - start - 1) // b.max(step, 1) + 1
    return b.select(start < stop, b.min(count, MOST_TURNS, unsigned=True), 0)


def for_each(b: Builder, lengths: Point, body: Callable[[Point], object]) -> None:
    with ExitStack() as loops:
        body([loops.enter_context(b.parallel_for(length)) for length in lengths])


def fold_in_order(
    b: Builder,
    lengths: Point,
    initial: Point,
    step: Callable[[Point, Point], Sequence[Value]],
    *,
    declared_parallel: bool = False,
) -> Sequence[Value]:
    """Apply `step(point, values)` at each point."""

    def level(point: Point, values: Point) -> Sequence[Value]:
        if len(point) == len(lengths):
            return step(point, values)
        results = b.accumulate(lengths[len(point)], values, lambda i, *v: level([*point, i], v))
        if declared_parallel and b.previous is not None:
            b.previous.attributes[par.DECLARED_PARALLEL] = UnitAttr()
        return results

    return level([], initial)


def reduce_over(
    b: Builder, lengths: Point, initial: Point, operators: Sequence[Operator], terms: Terms
) -> Sequence[Value]:
    """Join to the initial values the terms of each point, in parallel if that is the same."""
    proofs = []
    for operator, value in zip(operators, initial, strict=True):
        region = _as_region(b, operator, value.type)
        proofs.append(prove_associative(region) if is_scalar(value.type) else None)
        region.drop_all_references()
    if not all(proofs):
        return reduce_in_order(b, lengths, initial, operators, terms)
    commutes = all(proof and proof.commutative for proof in proofs)
    neutrals = [neutral_element(b, f, x.type) for f, x in zip(operators, initial, strict=True)]
    neutral = [value for value in neutrals if value is not None]
    join = partial(_join, operators)
    if len(neutral) == len(initial):
        return join(*initial, *_reduce(b, lengths, neutral, join, terms, commutes))
    # A flag that says whether there has been a term gives any operator a neutral element.
    join, yes = partial(_join_if_any, operators), b.constant(1, i1)
    nothing = [b.constant(0, value.type) for value in (yes, *initial)]
    total = _reduce(b, lengths, nothing, join, lambda point: [yes, *terms(point)], commutes)
    return join(yes, *initial, *total)[1:]


def reduce_in_order(
    b: Builder, lengths: Point, initial: Point, operators: Sequence[Operator], terms: Terms
) -> Sequence[Value]:
    why = "runs in sequence: its operator is not known to be associative"
    add_remark(to_position(b.source_location), why)
    return fold_in_order(
        b, lengths, initial, lambda p, v: _join(operators, *v, *terms(p)), declared_parallel=True
    )


def _reduce(
    b: Builder,
    lengths: Point,
    neutral: Point,
    join: Callable[..., Sequence[Value]],
    terms: Terms,
    commutes: bool,
) -> Sequence[Value]:
    def level(*point: Value) -> Sequence[Value]:
        if len(point) == len(lengths):
            return terms(point)
        body = b.region([index], partial(level, *point), par.YieldOp)
        combine = b.region([value.type for value in neutral] * 2, join, par.YieldOp)
        length = lengths[len(point)].ssa
        return b.emit_all(
            par.ReduceOp(length, unwrap(neutral), body, combine, commutative=commutes)
        )

    return level()


def _join(operators: Sequence[Operator], *sides: Value) -> list[Value]:
    return [operator(*sides[k :: len(operators)]) for k, operator in enumerate(operators)]


def _join_if_any(operators: Sequence[Operator], *sides: Value) -> list[Value]:
    (has_left, *left), (has_right, *right) = sides[: len(sides) // 2], sides[len(sides) // 2 :]
    b, joined = has_left.builder, _join(operators, *left, *right)
    each = zip(left, right, joined, strict=True)
    chosen = (b.select(has_left, b.select(has_right, both, x), y) for x, y, both in each)
    return [has_left | has_right, *chosen]


def _as_region(b: Builder, operator: Operator, type_: Attribute) -> Region:
    """A region to look at, which no op owns."""
    block = Block(arg_types=[type_] * 2)
    with b.at(InsertPoint.at_end(block)):
        b.insert(par.YieldOp(operator(*b.values(block.args)).ssa))
    return Region(block)


def run_in_order(b: Builder, loop: Operation) -> Sequence[Value]:
    """What a `par.for` or a `par.reduce` does, as a plain loop."""
    assert isinstance(loop, par.Loop)
    neutral = b.values(loop.neutral) if isinstance(loop, par.ReduceOp) else []

    def step(point: Point, values: Point) -> Sequence[Value]:
        terms = b.inline(loop.body, *point)
        return b.inline(loop.combine, *values, *terms) if isinstance(loop, par.ReduceOp) else []

    return fold_in_order(b, [b.value(loop.length)], neutral, step, declared_parallel=True)
