"""The module, with an entry point for each function that can be called from outside.

That is any that is not generic or `gpu`, and takes and gives only numbers, arrays and records that
are not recursive. Strings inside arrays cross padded with zero bytes, as NumPy keeps them.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from xdsl.dialects.builtin import ArrayAttr, FunctionType, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fa, fn, place, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i8
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.core import Instance
from gpuopt.frontends.fugl.lowering.expressions import Lowering, symbol_of
from gpuopt.frontends.fugl.lowering.representation import ir_results, ir_type
from gpuopt.frontends.fugl.modules import Declared
from gpuopt.frontends.fugl.types import CHAR, VOID, Type


def lower(instances: Sequence[Instance], main: Declared | None) -> ModuleOp:
    module = ModuleOp([], {place.EXPLICIT: UnitAttr()})
    lowering = Lowering(module)
    for instance in instances:
        if not types.is_unknown(*instance.types.values()):
            with lowering.b.located(instance.declared.syntax.position):
                lowering.function(instance, symbol_of(instance))
                if _is_entry(instance):
                    name = "main" if instance.declared is main else instance.symbol
                    _define_entry(lowering.b, instance, name)
    if main is not None:
        lowering.b.set_default_entry("main")
    return module


def _is_entry(instance: Instance) -> bool:
    def crosses(type_: Type) -> bool:
        if isinstance(type_, types.Record):
            return not type_.recursive and bool(type_.fields)
        return type_ in types.NUMBERS or isinstance(type_, (types.Array, types.Tuple))

    given = [parameter.type for parameter in instance.parameters]
    given += [instance.result] if instance.result and instance.result is not VOID else []
    plain = not (instance.types or instance.is_gpu)
    return plain and all(crosses(inner) for type_ in given for inner in types.within(type_))


def _define_entry(b: Builder, instance: Instance, name: str) -> None:
    """After its result it returns each mutable array, which the caller then finds changed."""
    parameters, result = instance.parameters, instance.result or VOID
    written = [p for p in parameters if p.mutable and isinstance(p.type, types.Array)]
    with b.function(name, [(p.name, ir_type(p.type)) for p in parameters]) as given:
        passed = {}
        for parameter, argument in zip(parameters, given, strict=True):
            value = _each_text(b, argument, parameter.type, _stripped)
            passed[parameter] = b.cell(value) if parameter.mutable else value
        returned = b.call(symbol_of(instance), list(passed.values()), ir_results(result))
        results = [(value, result) for value in returned]
        results += [(b.load(passed[p], ir_type(p.type)), p.type) for p in written]
        b.return_(*(_padded(b, *pair) for pair in results))
    inputs = [
        fn.WrittenType(_outside(p.type)) if p in written else _outside(p.type) for p in parameters
    ]
    outside = FunctionType.from_lists(inputs, [] if result is VOID else [_outside(result)])
    function, names = b.previous, [parameter.name for parameter in parameters]
    assert isinstance(function, FuncOp)
    function.attributes[entries.SIGNATURE] = entries.signature_attribute(function, names, outside)


def _outside(type_: Type) -> Attribute:
    match type_:
        case types.Array(element):
            return fn.TextType() if element is CHAR else fa.ArrayType(_outside(element))
        case types.Record() | types.Tuple():
            name = types.constructor_name(type_)
            fields = rec.tuple_type(list(map(_outside, type_.fields)))
            return fn.RecordType(StringAttr(name), ArrayAttr(map(StringAttr, type_.names)), fields)
    return fn.CharType() if type_ is CHAR else ir_type(type_)


def _is_text(type_: Type) -> bool:
    return isinstance(type_, types.Array) and type_.element is CHAR


def _has_text(type_: Type) -> bool:
    return any(map(_is_text, types.within(type_)))


def _each_text(
    b: Builder, value: Value, type_: Type, change: Callable[[Builder, Value], Value], depth: int = 0
) -> Value:
    """`value`, with a change to each string that lies in an array."""
    if _is_text(type_) or not _has_text(type_):
        return change(b, value) if depth and _is_text(type_) else value
    if isinstance(type_, types.Array):
        return b.map(lambda x: _each_text(b, x, type_.element, change, depth + 1), value)
    pairs = zip(b.fields(value), types.parts(type_), strict=True)
    return b.record(*(_each_text(b, *pair, change, depth) for pair in pairs))


def _stripped(b: Builder, text: Value) -> Value:
    def step(length: Value) -> list[Value]:
        is_padding = b.and_then(length > 0, lambda: b.element(text, length - 1).eq(0))
        return [is_padding, length - 1]

    return b.take(b.repeat([b.length(text)], step)[0] + 1, text)


def _padded(b: Builder, value: Value, type_: Type) -> Value:
    if _is_text(type_) or not _has_text(type_):
        return value
    width = _longest_text(b, value, type_)

    def pad(b: Builder, text: Value) -> Value:
        def byte(i: Value) -> Value:
            inside = i < b.length(text)
            return b.if_else(inside, lambda: [b.element(text, i)], lambda: [b.constant(0, i8)])[0]

        return b.generate(width, byte)

    return _each_text(b, value, type_, pad)


def _longest_text(b: Builder, value: Value, type_: Type) -> Value:
    if _is_text(type_) or not _has_text(type_):
        return b.length(value) if _is_text(type_) else b.index(0)
    if isinstance(type_, types.Array):
        lengths = b.map(lambda x: _longest_text(b, x, type_.element), value)
        return b.reduce(b.max, lengths, b.index(0))
    pairs = zip(b.fields(value), types.parts(type_), strict=True)
    return reduce(b.max, (_longest_text(b, *pair) for pair in pairs))
