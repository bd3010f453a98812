from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import free_values
from gpuopt.passes.rewriting import defined_in, detach, find, splice, terminator
from gpuopt.passes.upstream.nests import (
    Operator,
    Point,
    for_each,
    operator_in,
    reduce_in_order,
    reduce_over,
    trips,
)
from gpuopt.passes.upstream.stage import ImportPass, Rule, given, mixed, rewrite_by_name, segments


@dataclass(frozen=True)
class ImportSCF(ImportPass):
    """Make loops of `par` of the parallel ones, and leave only `scf.for`, `scf.if` and `scf.while`.

    A reduction runs in sequence unless its operator is provably associative.

        scf.parallel (%i) = (%a) to (%b) step (%c1) init (%zero) { ...  scf.reduce(%x) { addf } }

    becomes

        %sum = par.reduce commutative %count neutral(%minus_zero) { ...  par.yield %x } combine ...
        arith.addf %zero, %sum
    """

    name = "import-scf"

    def convert(self, module: ModuleOp) -> None:
        for loop in find(module, scf.ForOp):
            b = Builder.before(loop)
            step = b.value(loop.step)
            b.check(step > 0, "the step of a loop must be positive, and is {0}", step)
        rewrite_by_name(module, _RULES)


def parallel_loop(
    b: Builder,
    body: Region,
    starts: Point,
    stops: Point,
    steps: Point,
    initial: Point = (),
    operators: Sequence[Operator] = (),
) -> Sequence[Value]:
    """The operands of the body's terminator are the terms of the reductions."""

    def iteration(point: Point) -> list[Value]:
        counters = (start + i * step for start, i, step in zip(starts, point, steps, strict=True))
        return move_body(b, body, *counters)

    lengths = list(map(partial(trips, b), starts, stops, steps))
    if any(defined_in(value, body) for value in free_values(*terminator(body).regions)):
        return reduce_in_order(b, lengths, initial, operators, iteration)  # Each has its operator.
    if initial:
        return reduce_over(b, lengths, initial, operators, iteration)
    for_each(b, lengths, iteration)
    return []


def move_body(b: Builder, region: Region, *arguments: Value) -> list[Value]:
    """Like `inline`, but with the ops themselves, so that a deep nest takes linear time."""
    for parameter, argument in zip(region.block.args, arguments, strict=True):
        parameter.replace_all_uses_with(argument.named(parameter.name_hint or "").ssa)
    for op in list(region.block.ops)[:-1]:
        b.insert(detach(op))
    return b.values(terminator(region).operands)


def _parallel(b: Builder, op: Operation) -> Sequence[Value]:
    starts, stops, steps, initial = map(b.values, segments(op))
    operators = [operator_in(b, region) for region in terminator(op.regions[0]).regions]
    return parallel_loop(b, op.regions[0], starts, stops, steps, initial, operators)


def forall_bounds(
    b: Builder, op: Operation, values: Callable[[Sequence[SSAValue]], Point]
) -> tuple[Point, Point, Point]:
    static = (given(op, f"static{name}") for name in ("LowerBound", "UpperBound", "Step"))
    starts, stops, steps = map(partial(mixed, b), static, map(values, segments(op)))
    return starts, stops, steps


def _switch(b: Builder, op: Operation) -> Sequence[Value]:
    default, *branches = (partial(move_body, b, region) for region in op.regions)
    tests = (partial(b.value(op.operands[0]).eq, case) for case in given(op, "cases").get_values())
    return b.cases(list(zip(tests, branches, strict=True)), default)


def _assert(b: Builder, op: Operation) -> Sequence[Value]:
    text = given(op, "msg").data or "assertion failed"
    # A check puts its details in place of `{0}` and `{1}`, which the text must keep.
    message = text.replace("{0}", "{{0}}").replace("{1}", "{{1}}")
    b.check(b.value(op.operands[0]), message, *(() if message == text else (0, 1)))
    return []


def _scope(b: Builder, op: Operation) -> Sequence[Value]:
    return b.values(splice(op.regions[0], [], op))


_RULES: dict[str, Rule] = {
    "scf.parallel": _parallel,
    "scf.forall": lambda b, op: parallel_loop(b, op.regions[0], *forall_bounds(b, op, b.values)),
    "scf.index_switch": _switch,
    "scf.execute_region": _scope,
    "memref.alloca_scope": _scope,
    "cf.assert": _assert,
}
