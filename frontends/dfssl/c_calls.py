"""`LibFun`, and its calls."""

import os
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects import ffi, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import f64, i8, index
from gpuopt.frontends.dfssl import buffers, spans
from gpuopt.frontends.dfssl.buffers import BufferOf
from gpuopt.frontends.dfssl.conversions import TEXT_HANDLE, as_text, convert, fit, staged, value_of
from gpuopt.frontends.dfssl.libraries import NONE_NAMED, as_c_type, candidates
from gpuopt.frontends.dfssl.printing import bytes_of, with_zero
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL, I32, Type
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    Builtin,
    Constant,
    Handle,
    Items,
    Number,
    Numeric,
    Staged,
    String,
    Text,
)
from gpuopt.frontends.dfssl.views import Array, View
from gpuopt.frontends.kit.diagnostics import wrong_count
from gpuopt.support import c_libraries
from gpuopt.support.c_functions import c_function, require_c_function
from gpuopt.support.imports import find_import

_STR = Builtin("str")
_Kind: TypeAlias = Type | BufferOf | type[str]


@dataclass(frozen=True)
class CFunction(Staged):
    name: str
    result: Staged
    parameters: Items
    before: Staged
    outside: Staged
    """These two are for `candidates`."""

    def __str__(self) -> str:
        return f"the C function '{self.name}'"


@builtin("LibFun")
def _declare(
    s: Stager,
    name: Staged,
    result: Staged,
    parameters: Staged,
    *,
    before: Staged = NONE_NAMED,
    outside: Staged,
) -> CFunction:
    if not isinstance(parameters, Items):
        raise s.error(f"the parameters of a C function are a list of types, not {parameters}")
    for parameter in parameters.items:
        _kind(s, parameter)
    if result != NONE and isinstance(_kind(s, result), BufferOf):
        raise s.error("a pointer from C has no length, so it is no Buffer; take it as a u64")
    return CFunction(
        as_text(s.b, name, "the name of a function"), result, parameters, before, outside
    )


def _kind(s: Stager, x: Staged) -> _Kind:
    if isinstance(x, BufferOf):
        return x
    return str if x == _STR else as_c_type(s, x, ", Buffer[f32] or str")


def _spelt(kind: _Kind) -> str:
    if isinstance(kind, BufferOf):
        return f"Buffer[{kind.element}]"
    return str(kind) if isinstance(kind, Type) else "str"


@builtin("__call__", of=CFunction)
def _call(s: Stager, function: CFunction, *given: Staged) -> Staged:
    b, library = s.b, _library_of(s, function)
    kinds = [_kind(s, parameter) for parameter in function.parameters.items]
    declared = f"{function.name}({', '.join(map(_spelt, kinds))})"
    if len(given) != len(kinds):
        raise wrong_count(declared, len(kinds), len(given), s.position)
    arguments = []
    for number, (kind, x) in enumerate(zip(kinds, given, strict=True)):
        if (argument := _argument(s, kind, x, s.title(number))) is None:
            wanted = f"argument {number + 1} of {declared} has the type {_spelt(kind)}"
            is_element = isinstance(kind, BufferOf) and isinstance(x, Number)
            raise s.error(f"{wanted}, and is {x}" + "; b + i points to b[i]" * is_element)
        arguments.append(argument)
    # Nothing tells whether it is variadic, like `printf`, and then it must be told of the floats.
    fixed = len(arguments) if any(argument.type == f64 for argument in arguments) else None

    def call(result: Attribute | None) -> list[Value]:
        return b.emit_all(ffi.CallOp(function.name, unwrap(arguments), result, fixed, library))

    if function.result == NONE:
        call(None)
        return NONE
    if isinstance(result := _kind(s, function.result), Type):
        return Number(result, call(i8 if result == BOOL else result.ir)[0].to(result.ir))
    return _copied_string(b, *call(index))


def _library_of(s: Stager, function: CFunction) -> str | None:
    name = function.name
    for named in candidates(s, "lib", function.before, function.outside):
        for path in filter(os.path.isabs, named):
            find_import([path])
        if (library := c_libraries.provider(name, named[::-1])) is not None:
            require_c_function(name, library, s.position)
            return library
    if c_function(name) is None:
        raise s.error(
            f"there is no C function '{name}' in this process, or in what lib() has named"
        )
    return None


def _argument(s: Stager, kind: _Kind, x: Staged, title: str) -> Value | None:
    """None if it is of the wrong kind."""
    if isinstance(kind, Type):
        return _number(s, kind, x) if isinstance(x, Number | Constant) else None
    if x == NONE:
        return s.b.index(0)
    if isinstance(x, Text | String):
        takes_bytes = not isinstance(kind, BufferOf) or kind.element.scalar.ir == i8
        return _c_string(s, x) if takes_bytes else None
    if isinstance(x, View | Array) and kind == BufferOf(x.element):
        return _pointer(s, buffers.as_view(s, x, title, writes=True), title)
    return None


def _number(s: Stager, type_: Type, x: Numeric) -> Value | None:
    if not type_.is_float:
        if x.type.is_float:
            return None
        if isinstance(x, Constant) and not type_.holds(x.number):
            raise s.error(f"{x.number} is out of range for {type_}")
    x = fit(s.b, x, type_)
    return value_of(s.b, convert(s.b, x, I32) if type_.bits < 32 else x)


def _pointer(s: Stager, view: View, title: str) -> Value:
    """In a task, C may reach all that is declared of the buffer, through whichever view."""
    b, reach = s.b, [view.whole]
    if view.spans is not None:
        spans.permitted(s, view, title, writes=False)
        reach = list(dict.fromkeys(view.spans))
    first = reduce(b.min, (value_of(b, span.start) for span in reach))
    end = reduce(b.max, (value_of(b, span.start) + value_of(b, span.length) for span in reach))
    writes = any(span.writes != FALSE for span in reach)
    memory = buffers.acquire(s, view, (first, end - first), writes=writes)
    return b.emit(place.WindowOp(memory.ssa, value_of(b, view.start).ssa))


def _c_string(s: Stager, x: Text | String) -> Value:
    """A copy that ends in a zero."""
    b = s.b
    length = (
        b.index(len(x.text.encode(errors="replace")))
        if isinstance(x, Text)
        else value_of(b, x.length)
    )
    copy = b.value(bytes_of(b, with_zero(s, x))[0])
    b.check(_length(b, copy).eq(length), "a str for C cannot hold a zero")
    return copy


def _copied_string(b: Builder, address: Value) -> String:
    b.check(address.ne(0), "C has returned a null pointer for a str")
    length = _length(b, address)
    buffer = b.alloc(length, i8)
    memory = b.acquire(buffer, place.Access.WRITE)
    b.insert(ffi.CallOp("memcpy", [memory.ssa, address.ssa, length.ssa], None))
    return String(Handle(TEXT_HANDLE, buffer), staged(length))


def _length(b: Builder, string: Value) -> Value:
    return b.emit(ffi.CallOp("strlen", [string.ssa], index))
