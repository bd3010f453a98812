"""Folds that only ever add a term to each accumulator, such as `s + x * x`, or a count.

Such a fold is a map, which is its body started from the neutral element, and a plain reduction.
"""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, OpResult, SSAValue

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.channels import Slot, alternatives
from gpuopt.passes.analysis.operators import NEUTRALS
from gpuopt.passes.rewriting import replace, terminator
from gpuopt.passes.utils.sides import on_side_of

_INVERSES: dict[type[Operation], type[Operation]] = {
    arith.SubiOp: arith.AddiOp,
    arith.SubfOp: arith.AddfOp,
}


def split_off_terms(fold: fa.ReduceOp) -> bool:
    """Returns whether it has replaced the fold."""
    accumulators, end = fold.body.block.args[: len(fold.init)], terminator(fold.body)
    kinds = [kind for n, total in enumerate(accumulators) if (kind := _operator(total, (end, n)))]
    if not kinds or len(kinds) < len(accumulators):
        return False
    b, types = Builder.before(fold), fold.result_types

    def terms(*elements: Value) -> list[Value]:
        pairs = zip(kinds, types, strict=True)
        neutral = [b.constant(NEUTRALS[kind](bit_width(type_)), type_) for kind, type_ in pairs]
        return b.inline(fold.body, *neutral, *elements)

    def combine(*sides: Value) -> list[Value]:
        return [
            b.emit(kind.create(operands=unwrap(sides[n :: len(kinds)]), result_types=[types[n]]))
            for n, kind in enumerate(kinds)
        ]

    with on_side_of(b, fold):
        elements = fold.body.block.arg_types[len(kinds) :]
        mapped = b.insert(fa.MapOp(fold.inputs, b.region(elements, terms, fa.YieldOp)))
        body = b.region([*types, *types], combine, fa.YieldOp)
        plain = fa.ReduceOp(mapped.results, fold.init, body, associative=True, commutative=True)
        b.insert(plain)
    replace(fold, plain.results)
    return True


def _operator(total: SSAValue, end: Slot) -> type[Operation] | None:
    """The one operator that the accumulator passes through, if nothing else reads it."""
    stages, kinds = [total], set[type[Operation]]()
    slots: list[Slot] = []
    for stage in stages:
        for op, position in ((use.operation, use.index) for use in stage.uses):
            slots.append((op, position))
            if (op, position) != end:
                if (onward := _next_stage(op, position)) is None:
                    return None
                stages += [] if onward in stages else [onward]
    for stage in stages[1:]:
        assert isinstance(stage, OpResult)
        choices = alternatives(stage)
        if not all(value in stages for value in choices):
            return None
        if not choices:
            kinds.add(_INVERSES.get(type(stage.op), type(stage.op)))
            if all(operand in stages for operand in stage.op.operands):
                return None
    return kinds.pop() if len(kinds) == 1 and end in slots else None


def _next_stage(op: Operation, position: int) -> SSAValue | None:
    if isinstance(op, scf.YieldOp) and isinstance(choice := op.parent_op(), scf.IfOp):
        return choice.results[position]
    is_chosen = isinstance(op, arith.SelectOp) and position > 0
    is_joined = type(op) in NEUTRALS or (type(op) in _INVERSES and position == 0)
    return op.results[0] if is_chosen or is_joined else None
