"""Long literals of constant rows, such as a list of words, as data and not as code for each row.

The rows lie end to end in one array, and a loop cuts them out. Records lie a field at a time.
"""

from collections.abc import Sequence
from itertools import accumulate

from gpuopt.dialects import fa, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.core import Expression
from gpuopt.frontends.fugl.lowering.representation import constant, construct, ir_type
from gpuopt.frontends.fugl.types import Type

_FEWEST_ROWS = 16


def is_table(literal: core.ArrayLiteral) -> bool:
    (element,) = types.parts(literal.type)
    return (
        len(literal.operands) >= _FEWEST_ROWS
        and any(isinstance(inner, types.Array) for inner in types.held_by(element))
        and all(map(_is_data, literal.walk()))
    )


def _is_data(node: Expression) -> bool:
    if isinstance(node, core.Construct):
        return bool(node.operands) and ir_type(node.type) != rec.box
    return isinstance(node, (core.Constant, core.ArrayLiteral))


def lower_table(b: Builder, elements: Sequence[Expression], type_: Type) -> Value:
    """The array of these elements, each of which is a `type_`."""
    if isinstance(type_, types.Array):
        return _rows(b, elements, type_.element)
    if isinstance(type_, (types.Record, types.Tuple)) and elements:
        columns = [
            lower_table(b, [element.children()[number] for element in elements], field)
            for number, field in enumerate(type_.fields)
        ]
        return b.map(lambda *fields: construct(b, type_, fields), *columns)
    return b.array([constant(b, _number(x), type_) for x in elements], ir_type(type_))


def _rows(b: Builder, rows: Sequence[Expression], element: Type) -> Value:
    texts = [x.value for x in rows if isinstance(x, core.Constant) and isinstance(x.value, str)]
    items = list(map(_items, rows))
    if texts and len(texts) == len(rows):
        flat = b.string("".join(texts))
    else:
        flat = lower_table(b, [item for row in items for item in row], element)
    lengths = list(map(len, items))

    def cut(start: Value, length: Value) -> Value:
        return b.emit(fa.SliceOp(flat.ssa, start.ssa, length.ssa))

    if len(set(lengths)) == 1:
        return b.generate(len(rows), lambda n: cut(n * lengths[0], b.index(lengths[0])))
    starts = b.array([b.constant(n, i64) for n in accumulate(lengths, initial=0)], i64)
    return b.map(
        lambda start, end: cut(b.index(start), b.index(end - start)), starts, b.drop(1, starts)
    )


def _items(row: Expression) -> Sequence[Expression]:
    if isinstance(row, core.Constant) and isinstance(row.value, str):
        return [core.Constant(row.position, types.CHAR, byte) for byte in row.value.encode()]
    return row.children()


def _number(node: Expression) -> float:
    assert isinstance(node, core.Constant) and not isinstance(node.value, str)
    return node.value
