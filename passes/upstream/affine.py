from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.passes.rewriting import erase, error, take_region, terminator
from gpuopt.passes.upstream.nests import ATOMIC_KINDS, neutral_element, operator_named
from gpuopt.passes.upstream.stage import ImportPass, Rule, given, rewrite_by_name, segments
from gpuopt.passes.upstream.structured import parallel_loop


@dataclass(frozen=True)
class ImportAffine(ImportPass):
    """Spell out affine maps and sets. An `affine.parallel` becomes loops of `par`.

        affine.for %i = 0 to min affine_map<(d0) -> (d0, 8)>(%n) { affine.load %a[%i + 1] }

    becomes

        %stop = arith.minsi %n, %c8
        scf.for %i = %c0 to %stop step %c1 { %j = arith.addi %i, %c1  memref.load %a[%j] }
    """

    name = "import-affine"

    def convert(self, module: ModuleOp) -> None:
        rewrite_by_name(module, _RULES)


def evaluate(b: Builder, expression: AffineExpr, dims: int, operands: Sequence[Value]) -> Value:
    """The first `dims` operands are the dimensions, and the others the symbols."""
    match expression:
        case AffineConstantExpr():
            return b.index(expression.value)
        case AffineDimExpr():
            return operands[expression.position]
        case AffineSymExpr():
            return operands[dims + expression.position]
    assert isinstance(expression, AffineBinaryOpExpr)
    x, y = (evaluate(b, side, dims, operands) for side in (expression.lhs, expression.rhs))
    match expression.kind.name:
        case "Add":
            return x + y
        case "Mul":
            return x * y
        case "Mod":
            return b.mod(x, y)
        case "FloorDiv":
            return b.div(x, y)
    return -b.div(-x, y)


def _results(b: Builder, op: Operation, name: str, operands: Sequence[SSAValue]) -> list[Value]:
    map_: AffineMap = given(op, name).data
    if (count := map_.num_dims + map_.num_symbols) != len(operands):
        raise error(op, f"the map of '{op.name}' takes {count} operands, not {len(operands)}")
    return [evaluate(b, result, map_.num_dims, b.values(operands)) for result in map_.results]


def _position(b: Builder, op: Operation, operands: Sequence[SSAValue]) -> list[SSAValue]:
    return list(operands) if given(op, "map") is None else unwrap(_results(b, op, "map", operands))


def _load(b: Builder, op: Operation) -> list[Value]:
    return [b.emit(memref.LoadOp.get(op.operands[0], _position(b, op, op.operands[1:])))]


def _store(b: Builder, op: Operation) -> list[Value]:
    value, memory, *operands = op.operands
    return b.emit_all(memref.StoreOp.get(value, memory, _position(b, op, operands)))


def _as_scf(op: Operation, region: Region) -> Region:
    if region.blocks:
        Builder.before(end := terminator(region)).insert(scf.YieldOp(*end.operands))
        erase(end)
    return take_region(op, region)


def _for(b: Builder, op: Operation) -> list[Value]:
    lower, upper, initial = segments(op)
    start = reduce(b.max, _results(b, op, "lowerBoundMap", lower))
    stop = reduce(b.min, _results(b, op, "upperBoundMap", upper))
    step, body = b.index(given(op, "step").value.data), _as_scf(op, op.regions[0])
    return b.emit_all(scf.ForOp(start.ssa, stop.ssa, step.ssa, initial, body))


def _if(b: Builder, op: Operation) -> list[Value]:
    set_, holds = given(op, "condition").data, b.constant(1, i1)
    for constraint in set_.constraints:
        side = evaluate(b, constraint.lhs - constraint.rhs, set_.num_dims, b.values(op.operands))
        holds &= b.compare(constraint.kind.name, side, 0)
    then, otherwise = (_as_scf(op, region) for region in op.regions)
    return b.emit_all(scf.IfOp(holds.ssa, op.result_types, then, otherwise))


def _parallel(b: Builder, op: Operation) -> Sequence[Value]:
    def bounds(side: str, operands: Sequence[SSAValue]) -> list[list[Value]]:
        results = iter(_results(b, op, f"{side}BoundsMap", operands))
        return [list(islice(results, n)) for n in given(op, f"{side}BoundsGroups").get_values()]

    lower = given(op, "lowerBoundsMap").data
    split = lower.num_dims + lower.num_symbols
    starts = [reduce(b.max, group) for group in bounds("lower", op.operands[:split])]
    stops = [reduce(b.min, group) for group in bounds("upper", op.operands[split:])]
    steps = [b.index(step.value.data) for step in given(op, "steps")]
    kinds = [ATOMIC_KINDS[kind.value.data] for kind in given(op, "reductions")]
    if "assign" in kinds:
        raise error(op, "the reduction 'assign' is not supported")
    operators, initial = list(map(operator_named, kinds)), []
    for kind, operator, type_ in zip(kinds, operators, op.result_types, strict=True):
        # With no term at all, MLIR's sum is not the neutral -0.0.
        start = b.constant(0, type_) if kind == "addf" else neutral_element(b, operator, type_)
        assert start is not None
        initial.append(start)
    return parallel_loop(b, op.regions[0], starts, stops, steps, initial, operators)


def _delinearize(b: Builder, op: Operation) -> list[Value]:
    rest, _, *inner = b.values(op.operands)
    digits = []
    for size in reversed(inner):
        digits.append(b.mod(rest, size))
        rest = b.div(rest, size)
    return [rest, *reversed(digits)]


_RULES: dict[str, Rule] = {
    "affine.apply": lambda b, op: _results(b, op, "map", op.operands),
    "affine.min": lambda b, op: [reduce(b.min, _results(b, op, "map", op.operands))],
    "affine.max": lambda b, op: [reduce(b.max, _results(b, op, "map", op.operands))],
    "affine.load": _load,
    "affine.store": _store,
    "affine.for": _for,
    "affine.if": _if,
    "affine.parallel": _parallel,
    "affine.delinearize_index": _delinearize,
}
