from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import or_

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import i1, index, is_scalar
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.analysis.operators import neutral_of, plain_operators
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.rewriting import enclosing, replace, rewrite, take_region, terminator
from gpuopt.passes.scalar.peepholes import known_length
from gpuopt.passes.utils.sides import on_side_of

_LONGEST_SELECTED_LITERAL = 8
_LONGEST_SELECTED_INNER_LITERAL = 64
"""Inside a loop, memory would cost an allocation for each element, which no kernel can make."""
_LONGEST_FLATTENED_LITERAL = 2**16


@dataclass(frozen=True)
class ToTraversals(ModulePass):
    """Restate every primitive and view as a loop over an index that reads with `fa.extract`.

    Folds all get an initial value. If the operator has no known neutral element, the accumulator
    gains a flag that says whether it holds anything yet, which makes one.

        %ys = fa.map %xs { ^bb0(%x): ... }

    becomes

        %n = fa.length %xs
        %ys = fa.generate %n { ^bb0(%i): %x = fa.extract %xs[%i]  ... }
    """

    name = "to-traversals"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        OrderEffects(heap=True).apply(ctx, op)
        rewrite(op, fa.LiteralOp, _flatten_literal)
        for inner in list(op.walk(region_first=True)):
            if inner.dialect_name() == "fa" and inner.results:
                with on_side_of(b := Builder.before(inner), inner):
                    values = _restate(b, inner)
                if values is not None:
                    replace(inner, unwrap(values))


def _restate(b: Builder, op: Operation) -> Sequence[Value] | None:
    match op:
        case fa.MapOp():
            return b.emit_all(fa.GenerateOp(shortest(b, op.inputs).ssa, _indexed(b, op)[0]))
        case fa.FilterOp():
            return _filter(b, op)
        case fa.ReduceOp():
            return _reduce(b, op)
        case fa.ScanOp():
            return _fold(b, op, fa.GenerateScanOp, flagged=False)[: len(op.results)]
        case fa.HistogramOp():
            length, counts = shortest(b, [op.keys]), op.result.type.element
            body = b.region([index], lambda i: [b.index(_at(b, op.keys, i))], fa.YieldOp)
            return b.emit_all(fa.GenerateHistogramOp(length.ssa, op.bins, body, counts))
        case fa.ReverseOp():
            last = (length := shortest(b, [op.array])) - 1
            return [_generate(b, length, lambda i: _at(b, op.array, last - i))]
        case fa.TransposeOp():
            return [_transpose(b, op)]
        case fa.ConcatOp():
            return [_concat(b, op.arrays)]
        case fa.LiteralOp() if _is_short(op):
            return [_selected(b, b.values(op.elements))]
    return None


def shortest(b: Builder, arrays: Sequence[SSAValue]) -> Value:
    def length(array: SSAValue) -> Value:
        known = known_length(b, array)
        return b.length(b.value(array)) if known is None else known

    return reduce(b.min, map(length, arrays))


def _at(b: Builder, array: SSAValue, position: Value) -> Value:
    return b.emit(fa.ExtractOp(array, position.ssa))


def _generate(b: Builder, length: Value, element: Callable[[Value], Value]) -> Value:
    return b.emit(fa.GenerateOp(length.ssa, b.region([index], lambda i: [element(i)], fa.YieldOp)))


def _indexed(b: Builder, op: fa.Primitive) -> tuple[Region, list[SSAValue]]:
    """The body of `op`, changed to take an index and extract its elements; and those elements."""
    body = take_region(op, op.body)
    parameters = body.block.args
    position = b.value(body.block.insert_arg(index, 0))
    with b.at(InsertPoint.at_start(body.block)):
        elements = unwrap(_at(b, array, position) for array in op.inputs)
    for parameter, element in zip(parameters, elements, strict=True):
        parameter.replace_all_uses_with(element)
        body.block.erase_arg(parameter)
    return body, elements


def _filter(b: Builder, op: fa.FilterOp) -> list[Value]:
    """Rows are filtered through their indices, so that only scalars are ever compacted."""
    length = shortest(b, op.inputs)
    body, elements = _indexed(b, op)
    flat = all(is_scalar(element.type) for element in elements)
    end = terminator(body)
    Builder.before(end).insert(
        fa.YieldIfOp(*end.operands, *(elements if flat else body.block.args))
    )
    replace(end, [])
    kept = b.emit_all(fa.GenerateOp(length.ssa, body))
    if flat:
        return kept
    count = b.length(kept[0])
    gather = b.region(
        [index], lambda i: [_at(b, xs, _at(b, kept[0].ssa, i)) for xs in op.inputs], fa.YieldOp
    )
    return b.emit_all(fa.GenerateOp(count.ssa, gather))


def _transpose(b: Builder, op: fa.TransposeOp) -> Value:
    rows, columns = shortest(b, [op.array]), b.emit(fa.WidthOp(op.array, op.at))
    return _generate(
        b, columns, lambda j: _generate(b, rows, lambda i: _at(b, _at(b, op.array, i).ssa, j))
    )


def _concat(b: Builder, arrays: Sequence[SSAValue]) -> Value:
    lengths = [shortest(b, [array]) for array in arrays]
    starts = list(accumulate(lengths, initial=b.index(0)))
    if not all(map(_is_modest, lengths)):
        # The arrays may never be stored, so that nothing else bounds their lengths.
        b.check(reduce(or_, starts) >= 0, "out of memory for an array of 2^63 elements or more")

    def search(i: Value, low: int, high: int) -> list[Value]:
        if high - low == 1:
            return [_at(b, arrays[low], i - starts[low])]
        middle = (low + high) // 2
        return b.if_else(
            i < starts[middle], lambda: search(i, low, middle), lambda: search(i, middle, high)
        )

    return _generate(b, starts[-1], lambda i: search(i, 0, len(arrays))[0])


def _is_modest(length: Value) -> bool:
    if length.constant is None:
        return isinstance(length.ssa.owner, fa.LengthOp)
    return length.constant < 2**32


def _flatten_literal(b: Builder, op: fa.LiteralOp) -> list[Value] | None:
    """A table of literal rows as slices of one literal, which saves a loop to copy each row."""
    rows = [row.owner.elements for row in op.elements if isinstance(row.owner, fa.LiteralOp)]
    widths = set(map(len, rows))
    if len(rows) < len(op.elements) or len(widths) != 1:
        return None
    if not 0 < len(rows) * (width := widths.pop()) <= _LONGEST_FLATTENED_LITERAL:
        return None
    literal = b.insert(fa.LiteralOp([element for row in rows for element in row], rows[0][0].type))
    (flat,) = _flatten_literal(b, literal) or b.values(literal.results)

    def row(i: Value) -> Value:
        return b.emit(fa.SliceOp(flat.ssa, (i * width).ssa, b.index(width).ssa))

    return [_generate(b, b.index(len(rows)), row)]


def _is_short(op: fa.LiteralOp) -> bool:
    in_loop = enclosing(op, fa.Primitive, fa.Traversal) is not None
    longest = _LONGEST_SELECTED_INNER_LITERAL if in_loop else _LONGEST_SELECTED_LITERAL
    return 0 < len(op.elements) <= longest and is_scalar(op.elements[0].type)


def _selected(b: Builder, elements: Sequence[Value]) -> Value:
    """A short literal as a choice among its elements, which needs no memory once it is fused."""

    def choose(i: Value) -> Value:
        chosen = elements[0]
        for number, element in enumerate(elements[1:], 1):
            chosen = b.select(i.eq(number), element, chosen)
        return chosen

    return _generate(b, b.index(len(elements)), choose)


def _is_parallel(op: fa.Fold) -> bool:
    return op.associative is not None and all(map(is_scalar, op.body.block.arg_types))


def _reduce(b: Builder, op: fa.ReduceOp) -> list[Value]:
    init, count = b.values(op.init), len(op.results)
    if init and not _is_parallel(op):
        length, elements = shortest(b, op.inputs), _elements(b, op, flagged=False)
        return b.emit_all(
            fa.GenerateReduceOp(length.ssa, op.init, elements, take_region(op, op.body))
        )
    # Asking for the length of a filtered array would keep the filter from fusing.
    flagged = not init and _may_be_filtered(shortest(b, op.inputs).ssa)
    results = _fold(b, op, fa.GenerateReduceOp, flagged=flagged)
    total, flags = results[:count], results[count:]
    if not init:
        found = flags[0] if flags else shortest(b, op.inputs) > 0
        b.check(found, "cannot reduce an empty array")
        return total
    if not flags:
        return b.inline(op.body, *init, *total)
    return b.if_else(flags[0], lambda: b.inline(op.body, *init, *total), lambda: init)


def _may_be_filtered(length: SSAValue) -> bool:
    op = length.owner
    if isinstance(op, fa.LengthOp):
        producer = op.array.owner
        return isinstance(producer, fa.GenerateOp) and keep_condition(producer.body) is not None
    return isinstance(op, arith.MinSIOp) and _may_be_filtered(op.rhs)


def _elements(b: Builder, op: fa.Fold, *, flagged: bool) -> Region:
    def elements(i: Value) -> list[Value]:
        return [_at(b, array, i) for array in op.inputs] + [b.constant(1, i1)] * flagged

    return b.region([index], elements, fa.YieldOp)


def _fold(b: Builder, op: fa.Fold, kind: type[fa.FoldTraversal], *, flagged: bool) -> list[Value]:
    """Fold from a neutral element. A last result, if there is one more, says if any was found."""
    parallel = _is_parallel(op)
    operators = plain_operators(op.body) if parallel else None
    types = [fa.element_of(array.type) for array in op.inputs]
    if operators is None:
        flagged, neutral = True, [b.undefined(type_) for type_ in types]
    else:
        neutral = [b.constant(neutral_of(o), t) for o, t in zip(operators, types, strict=True)]
    neutral += [b.constant(0, i1)] * flagged

    def combine(*sides: Value) -> list[Value]:
        if not flagged:
            return b.inline(op.body, *sides)
        (*left, has_left), (*right, has_right) = sides[: len(neutral)], sides[len(neutral) :]
        if operators is not None:
            joined = b.inline(op.body, *left, *right)
        elif parallel:
            one = [b.select(has_left, *pair) for pair in zip(left, right, strict=True)]
            joined = _join_if(b, has_left & has_right, op.body, [*left, *right], one)
        else:  # In sequence, the right side is always an element.
            joined = _join_if(b, has_left, op.body, [*left, *right], right)
        return [*joined, has_left | has_right]

    length, elements = shortest(b, op.inputs), _elements(b, op, flagged=flagged)
    combiner = b.region([value.type for value in neutral] * 2, combine, fa.YieldOp)
    commutative = parallel and op.commutative is not None
    return b.emit_all(
        kind(
            length.ssa,
            unwrap(neutral),
            elements,
            combiner,
            associative=parallel,
            commutative=commutative,
        )
    )


def _join_if(
    b: Builder, condition: Value, operator: Region, sides: list[Value], otherwise: list[Value]
) -> list[Value]:
    if all(is_scalar(side.type) for side in sides) and is_trivial(*operator.ops):
        pairs = zip(b.inline(operator, *sides), otherwise, strict=True)
        return [b.select(condition, *pair) for pair in pairs]
    return b.if_else(condition, lambda: b.inline(operator, *sides), lambda: otherwise)
