"""A library's functions in C: their header, and the code that passes each call on.

A value is given as its leaves. The extents of nested arrays follow all that lies within them, so
`ps: [(int32, float32)]` is `const int32_t *ps_0, const float *ps_1, int64_t ps_length`.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from gpuopt.support.launches import Pointer, as_given, range_of
from gpuopt.support.signature import Array, Char, Record, Scalar, Signature, Tuple, Type
from gpuopt.targets.standalone.bundle import Bundle
from gpuopt.targets.standalone.c_text import Scope, comment, declaration
from gpuopt.targets.standalone.image import is_given_in_bytes

MARK = "/* Written by gpu-build."
"""What each header starts with."""

_C_TYPES = {"void": "void", "bool": "bool", "float32": "float", "float64": "double"}
_EXTENTS = {1: ("length",), 2: ("rows", "columns")}


class Service(NamedTuple):
    """A function that every library has."""

    purpose: str
    result: str
    parameters: tuple[str, ...]
    body: str


_SERVICES = {
    "use_device": Service(
        'Chooses the device of later calls, such as "cpu" or "cuda:1". NULL is the default.',
        "gpuopt_code ",
        ("const char *name",),
        "return gpuopt_use_device(name);",
    ),
    "error": Service(
        "The message of this thread's last error.",
        "const char *",
        ("void",),
        "return gpuopt_last_error();",
    ),
    "free": Service(
        "Frees the elements of a result. An empty one has none, and is NULL.",
        "void ",
        ("const void *elements",),
        "gpuopt_free_result(elements);",
    ),
    "private_call": Service(
        "For the C++ header.",
        "gpuopt_code ",
        (
            "int function",
            "const gpuopt_operand *arguments",
            "const gpuopt_operand *results",
            "const gpuopt_nd_range *range",
        ),
        "return gpuopt_call_from_c(function, arguments, results, range);",
    ),
}


class Names:
    """The global names of a library."""

    def __init__(self, library: str, bundle: Bundle) -> None:
        scope, prefix = Scope(is_global=True), Scope().add(library).rstrip("_")
        self.services = {name: scope.add(f"{prefix}_{name}") for name in _SERVICES}
        self.functions = [scope.add(f"{prefix}_{f.signature.name}") for f in bundle.functions]
        self.namespace = scope.add(library)
        self.guard = f"GPUOPT_BUILT_{self.namespace}"


def c_type(scalar: Scalar) -> str:
    return "char" if isinstance(scalar, Char) else _C_TYPES.get(scalar.dtype, f"{scalar.dtype}_t")


def preamble(bundle: Bundle) -> str:
    return f"{MARK} */\n{comment(f'From {bundle.file}, for the device {bundle.device}.')}\n"


def c_header(bundle: Bundle, names: Names, common: str) -> str:
    """`common` is what the headers of all libraries share."""
    parts = [
        f"{comment(service.purpose)}\n"
        + declaration(service.result + names.services[name], service.parameters, ";")
        for name, service in _SERVICES.items()
    ]
    for function, name in zip(bundle.functions, names.functions, strict=True):
        scope = Scope()
        parameters = [p.type + scope.add(p.name) for p in _Prototype(function.signature).parameters]
        prototype = declaration(f"gpuopt_code {name}", parameters or ["void"], ";")
        parts.append(f"{comment(str(as_given(function.signature)))}\n{prototype}")
    return "\n\n".join(
        [
            f"{preamble(bundle)}#ifndef {names.guard}_H\n#define {names.guard}_H",
            common.strip(),
            '#ifdef __cplusplus\nextern "C" {\n#endif',
            *parts,
            "#ifdef __cplusplus\n}\n#endif",
            "#endif\n",
        ]
    )


def c_source(bundle: Bundle, names: Names) -> str:
    parts = ['#include "standalone/library/library.h"']
    for name, service in _SERVICES.items():
        head = f"GPUOPT_EXPORT {service.result}{names.services[name]}"
        parts.append(declaration(head, service.parameters, f" {{ {service.body} }}"))
    for number, (function, name) in enumerate(zip(bundle.functions, names.functions, strict=True)):
        parts.append(_Prototype(function.signature).definition(name, number))
    return "\n\n".join(parts) + "\n"


class _Role(Enum):
    READ = auto()
    WRITTEN = auto()
    RESULT = auto()
    """Each of its parameters is a pointer to what it gets."""


class _CParameter:
    def __init__(self, type_: str, name: str) -> None:
        self.type, self.name = type_, name
        self.variable = ""
        """What the definition calls it, where no name of the program's appears."""


class _Leaf(NamedTuple):
    data: _CParameter
    extents: tuple[_CParameter, ...]


class _Prototype:
    def __init__(self, signature: Signature) -> None:
        self.parameters: list[_CParameter] = []
        self._arguments = [
            leaf
            for p in as_given(signature).parameters
            for leaf in self._add(p.name, p.type, _Role.WRITTEN if p.written else _Role.READ)
        ]
        self._results = (
            list(self._add("result", signature.result, _Role.RESULT)) if signature.result else []
        )
        self._range = range_of(signature) and _CParameter("const gpuopt_nd_range *", "range")
        self.parameters += [self._range] if self._range else []
        for number, parameter in enumerate(self.parameters):
            parameter.variable = f"p{number}"

    def _add(
        self, name: str, type_: Type, role: _Role, outer: tuple[_CParameter, ...] = ()
    ) -> Iterator[_Leaf]:
        pointer, const = "*" if role is _Role.RESULT else "", "const " if role is _Role.READ else ""
        if isinstance(type_, Array):
            element, words = _element_and_extents(type_)
            extents = [_CParameter(f"int64_t {pointer}", f"{name}_{word}") for word in words]
            yield from self._add(name, element, role, (*outer, *extents))
            self.parameters += extents
        elif isinstance(type_, Tuple) and type_.fields:
            labels = type_.names if isinstance(type_, Record) else range(len(type_.fields))
            for label, field in zip(labels, type_.fields, strict=True):
                yield from self._add(f"{name}_{label}", field, role, outer)
        else:
            scalar = c_type(type_) if isinstance(type_, Scalar) else "bool"
            spelt = f"{const}{scalar} *" if outer else f"{scalar} "
            self.parameters.append(data := _CParameter(spelt + pointer, name))
            yield _Leaf(data, outer)

    def definition(self, name: str, number: int) -> str:
        given = [
            f"{{(void *){data.variable}, (int64_t[]){{{', '.join(e.variable for e in extents)}}}}}"
            if extents
            else f"{{&{data.variable}, 0}}"
            for data, extents in self._arguments
        ]
        wanted = [
            f"{{{data.variable}, (int64_t[{len(own) + 1}]){{0}}}}" for data, own in self._results
        ]
        extents = {
            extent.variable: f"results[{place}].shape[{axis}]"
            for place, leaf in enumerate(self._results)
            for axis, extent in enumerate(leaf.extents)
        }
        range_ = self._range.variable if self._range else "0"
        lines = [
            f"gpuopt_operand arguments[] = {{{', '.join([*given, '{0}'])}}};",
            f"gpuopt_operand results[] = {{{', '.join([*wanted, '{0}'])}}};",
            f"gpuopt_code code = gpuopt_call_from_c({number}, arguments, results, {range_});",
            *(f"if (!code && {target}) *{target} = {value};" for target, value in extents.items()),
            "return code;",
        ]
        parameters = [p.type + p.variable for p in self.parameters] or ["void"]
        body = "".join(f"    {line}\n" for line in lines)
        return declaration(f"GPUOPT_EXPORT gpuopt_code {name}", parameters, f" {{\n{body}}}")


def _element_and_extents(array: Array) -> tuple[Type, Sequence[str]]:
    """What lies within all its levels, and a word for each."""
    if isinstance(array, Pointer):
        if is_given_in_bytes(array):
            return Scalar("void"), ("bytes",)
        assert isinstance(array.target, Scalar)
        return array.target, _EXTENTS[1]
    element, rank = array.element, 1
    while isinstance(element, Array):
        element, rank = element.element, rank + 1
    return element, _EXTENTS.get(rank) or [f"extent{axis}" for axis in range(rank)]
