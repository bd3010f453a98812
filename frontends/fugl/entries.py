"""The module, with an entry point for each function that can be called from outside.

That is any that is not generic or `gpu`, and takes and gives only numbers, arrays and records that
are not recursive.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fa, fn, place
from gpuopt.dialects.builder import Builder
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.core import Instance
from gpuopt.frontends.fugl.lowering.expressions import Lowering, symbol_of
from gpuopt.frontends.fugl.lowering.representation import ir_results, ir_type
from gpuopt.frontends.fugl.modules import Declared
from gpuopt.frontends.fugl.padding import padded, unpadded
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
            value = unpadded(b, argument, parameter.type)
            passed[parameter] = b.cell(value) if parameter.mutable else value
        returned = b.call(symbol_of(instance), list(passed.values()), ir_results(result))
        results = [(value, result) for value in returned]
        results += [(b.load(passed[p], ir_type(p.type)), p.type) for p in written]
        b.return_(*(padded(b, *pair) for pair in results))
        inputs = [
            (p.name, fn.WrittenType(_outside(p.type)) if p in written else _outside(p.type))
            for p in parameters
        ]
        b.set_signature(inputs, [] if result is VOID else [_outside(result)])


def _outside(type_: Type) -> Attribute:
    match type_:
        case types.Array(element):
            return fn.TextType() if element is CHAR else fa.ArrayType(_outside(element))
        case types.Record() | types.Tuple():
            fields = dict(zip(type_.names, map(_outside, type_.fields), strict=True))
            return entries.record(types.constructor_name(type_), fields)
    return fn.CharType() if type_ is CHAR else ir_type(type_)
