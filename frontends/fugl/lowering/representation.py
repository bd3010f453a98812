"""How values of each type lie in the IR.

A Char is an unsigned `i8`, and a `gpu` the number of its threads. A function gives no result for
Void, which is an empty tuple only where a value must stand. A recursive record is a box.
"""

from collections.abc import Sequence

from xdsl.ir import Attribute

from gpuopt.dialects import fa, fn, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import f32, f64, i1, i8, i32, i64
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.types import CHAR, FLOAT, FLOATS, VOID, Type
from gpuopt.support.reals import single

_BASIC = dict(zip((*types.NUMBERS, types.GPU), (i1, i8, i32, i64, f32, f64, i64), strict=True))


def ir_type(type_: Type) -> Attribute:
    match type_:
        case types.Basic() if type_ in _BASIC:
            return _BASIC[type_]
        case types.Array(element):
            return fa.ArrayType(ir_type(element))
        case types.Mutable() | types.Record(recursive=True):
            return rec.box
        case types.Function(parameters, result):
            return fn.ClosureType.of(list(map(ir_type, parameters)), ir_results(result))
    return _tuple_of(type_)


def ir_results(type_: Type) -> list[Attribute]:
    return [] if type_ is VOID else [ir_type(type_)]


def _tuple_of(type_: Type) -> Attribute:
    return rec.tuple_type(list(map(ir_type, types.parts(type_))))


def constant(b: Builder, number: float, type_: Type) -> Value:
    return b.constant(single(number) if type_ is FLOAT else number, ir_type(type_))


def construct(b: Builder, type_: Type, fields: Sequence[Value]) -> Value:
    record = b.record(*fields)
    return b.emit(rec.BoxOp([record.ssa])) if ir_type(type_) == rec.box else record


def opened(b: Builder, record: Value, type_: Type) -> Value:
    """The tuple of its fields."""
    return b.emit(rec.UnboxOp(record.ssa, [_tuple_of(type_)])) if record.type == rec.box else record


def cast(b: Builder, number: Value, source: Type, target: Type) -> Value:
    unsigned = (target if source in FLOATS else source) is CHAR
    return b.convert(number, ir_type(target), unsigned=unsigned)
