"""The functions of the prelude that have no body."""

from collections.abc import Callable, Sequence

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.lowering.printing import Printer
from gpuopt.frontends.fugl.lowering.representation import cast, ir_type
from gpuopt.frontends.fugl.types import CHAR
from gpuopt.frontends.kit import c_maths

_MATHS = ("pow", "sqrt", "exp", "log", "sin", "cos", "ceil", "floor")
_LARGEST = 2**63 - 1


def lower_primitive(
    printer: Printer, call: core.Primitive, operands: Sequence[Value]
) -> list[Value]:
    b, name, given = printer.b, call.name, call.operands[0].type
    match name, operands:
        case "print", [value]:
            printer.print(value, given)
            return []
        case "for", [start, end, function]:
            with b.for_(0, _count(b, start, end)) as k:
                b.apply_all(function, start + k.to(i64))
            return []
        case "toString", [value]:
            return [printer.to_string(value, given)]
        case "min" | "max", _:
            choose = b.min if name == "min" else b.max
            return [choose(*operands, unsigned=given is CHAR)]
        case _, [number] if name.startswith("to"):
            return [cast(b, number, given, call.type)]
    if name in _MATHS:
        return [c_maths.call(b, name, *operands)]
    if (result := _with_function(b, name, operands)) is None:
        result = _plain(b, name, operands)
    elif any(types.is_on_device(operand.type) for operand in call.operands):
        b.on_device(result)
    return [] if call.type is types.VOID else [result]


def _plain(b: Builder, name: str, operands: Sequence[Value]) -> Value:
    functions: dict[str, Callable[..., Value]] = {
        "abs": abs,
        "gpu": lambda count: count,
        "inclusive": lambda last: b.min(last, _LARGEST - 1) + 1,
        "length": lambda array: b.length(array).to(i64),
        "get": b.element,
        "append": b.append,
        "_take": lambda array, count: b.take(count, array),
        "_drop": lambda array, count: b.drop(count, array),
    }
    return functions[name](*operands)


def _with_function(b: Builder, name: str, operands: Sequence[Value]) -> Value | None:
    def function(*arguments: Value) -> Value:
        return (b.apply_all(operands[-1], *arguments) or [b.record()])[0]

    match name, operands:
        case "list", [start, end, _]:
            return b.generate(_count(b, start, end), lambda k: function(start + k.to(i64)))
        case "map" | "zipWith", [*arrays, _]:
            return b.map(function, *arrays)
        case "filter", [array, _]:
            return b.filter(function, array)
        case "reduce", [array, initial, _]:
            return b.reduce(function, array, initial)
        case "scan", [array, _]:
            return b.scan(function, array)
    return None


def _count(b: Builder, start: Value, end: Value) -> Value:
    """How many numbers a range has. One too long to count is as long as can be."""
    span = end - start
    return b.select(end < start, 0, b.select(b.in_range(span, _LARGEST), span + 1, _LARGEST))


def lower_change(
    b: Builder, call: core.Primitive, cell: Value, path: Sequence[Value], operands: Sequence[Value]
) -> None:
    """`set` or `push`, on the array that `path` leads to in a variable."""
    target = call.operands[0]
    assert isinstance(target, core.Reference)

    def changed(array: Value) -> Value:
        if call.name == "set":
            return b.update(array, [*path, operands[0]], operands[1])
        row = array
        for position in path:
            row = b.element(row, position)
        longer = b.append(row, operands[0])
        return b.update(array, path, longer) if path else longer

    b.modify(cell, ir_type(target.variable.type), changed)
