"""The module, with an entry point for each function that can be called from outside.

That is any that takes and gives only numbers, vectors, and structs that are not recursive. It may
also take refs to those: the caller then sees what it does to a vector, but not to anything else.
"""

from functools import cache, partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fa, fn, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.arrays import Arrays, slot_types
from gpuopt.frontends.polycute.lowering.functions import Functions
from gpuopt.frontends.polycute.lowering.memory import Memory
from gpuopt.frontends.polycute.lowering.representation import ir_types
from gpuopt.frontends.polycute.lowering.statements import lower_function, scope
from gpuopt.frontends.polycute.lowering.wants import Wants
from gpuopt.frontends.polycute.readers import only_read
from gpuopt.frontends.polycute.types import MAX_LEAVES, VOID, Ref, Struct, Type, Vector
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING


def lower(program: core.Program) -> ModuleOp:
    b = Builder.for_module(module := ModuleOp([]))
    generated = GeneratedFunctions(b, module)
    memory, functions = Memory(generated, program), Functions(generated, program)
    wants, readers, crosses = Wants(memory, functions), only_read(program), cache(_crosses)
    for function in program.functions:
        given = [_given(parameter.type) for parameter in function.parameters]
        given += [function.type.result] * (function.type.result != VOID)
        with b.located(function.position):
            lower_function(function, wants)
            if function is not program.start and all(map(crosses, given)):
                _define_entry(function, memory, functions, readers)
            elif function.name == "main":
                raise CompileError("no caller can give 'main' its arguments", function.position)
        if function.name == "main":
            b.set_default_entry("main")
    return module


def _given(type_: Type) -> Type:
    """What a caller gives for a parameter."""
    type_ = types.unlocked(type_)
    return types.unlocked(type_.target) if isinstance(type_, Ref) else type_


def _crosses(type_: Type) -> bool:
    """Whether all its leaves are numbers, which also bounds its depth and its size."""
    level, count = [type_], 0
    for _ in range(MAX_NESTING):
        level = [part for outer in level if not types.is_number(outer) for part in _parts(outer)]
        if VOID in level or (count := count + len(level)) > MAX_LEAVES:
            return False
    return not level


def _parts(type_: Type) -> list[Type]:
    return types.parts(type_) or [VOID]


def _define_entry(
    function: core.Function, memory: Memory, functions: Functions, readers: set[core.Variable]
) -> None:
    """After its result it returns each written vector, which the caller then finds changed."""
    b, arrays, result = memory.b, Arrays(memory), function.type.result
    names = {p: p.name or f"_{number}" for number, p in enumerate(function.parameters, 1)}
    refs = {p: t for p in names if isinstance(t := types.unlocked(p.type), Ref)}
    written = [p for p in refs if p not in readers and isinstance(_given(p.type), Vector)]
    slots = [(name, slot) for p, name in names.items() for slot in slot_types(_given(p.type))]
    with b.function(function.name, slots) as given:
        rest = iter(given)
        passed = {p: arrays.take(_given(p.type), rest) for p in names}
        for p, ref in refs.items():
            shared = p in readers or p in written
            target = memory.target(ref.target, [memory.new(ref.target), b.index(0)])
            memory.initialise(target, passed[p] if shared else memory.copy(passed[p], ref.target))
            passed[p] = memory.address(target, ref)
        returned = _run(function, memory, functions, [x for xs in passed.values() for x in xs])
        outputs = arrays.give(result, returned) if result != VOID else []
        for p in written:
            final = memory.load_leaves(memory.target(refs[p].target, passed[p]))
            outputs += arrays.give(refs[p].target, final)
        b.return_(*outputs)
        inputs = [
            (name, fn.WrittenType(_outside(p.type)) if p in written else _outside(p.type))
            for p, name in names.items()
        ]
        b.set_signature(inputs, [] if result == VOID else [_outside(result)])


def _run(
    function: core.Function, memory: Memory, functions: Functions, arguments: list[Value]
) -> list[Value]:
    """Make the globals, call the function, and wait for all that it spawns."""
    b, start = memory.b, memory.program.start
    globals_ = [memory.new(memory.globals)] if start or function in functions.with_globals else []

    def call() -> list[Value]:
        if start:
            functions.call(start, [], globals_)
        return functions.call(function, arguments, globals_)

    parks = not functions.parking.isdisjoint([function, start])
    results = scope(b, par.SyncOp, partial(scope, b, par.ReleaseOp, call) if parks else call)
    if globals_ and memory.program.pinned:
        b.insert(place.KeepOp(globals_[0].ssa))
    return results


def _outside(type_: Type) -> Attribute:
    match type_ := _given(type_):
        case Vector(element):
            return fa.ArrayType(_outside(element))
        case Struct():
            fields = {name: _outside(field.type) for name, field in type_.fields.items()}
            return entries.record(type_.name, fields)
        case types.Integer(bits, signed=False):
            return entries.unsigned(bits)
    return ir_types(type_)[0]
