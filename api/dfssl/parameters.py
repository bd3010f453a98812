"""The parameters of a program: their types, and the arrays that they are given."""

import ast
from array import ArrayType
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from types import FunctionType
from typing import get_args, get_origin

import numpy as np

from gpuopt.dfssl.language import Buffer
from gpuopt.dfssl.sources import definition_of
from gpuopt.runtime.aliasing import AnyArray, overlap, same_array
from gpuopt.runtime.arguments import locate
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.device_array import DeviceArray
from gpuopt.runtime.filling import writable
from gpuopt.support.errors import CompileError, InputError

_NAMES = {
    np.dtype(f"{kind}{size}"): f"{kind}{8 * size}"
    for kind, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (4, 8)))
    for size in sizes
} | {np.dtype(bool): "bool"}


def type_name(type_: object) -> str | None:
    """What the stager calls a type of number."""
    if type_ is bool or type_ is int or type_ is float:
        return type_.__name__
    if isinstance(type_, np.dtype):
        type_ = type_.type
    is_numpys = isinstance(type_, type) and issubclass(type_, np.generic) and type_ in np.ScalarType
    return _NAMES.get(np.dtype(type_)) if is_numpys and isinstance(type_, type) else None


class Annotated:
    """A function whose parameters have types."""

    def __init__(self, function: FunctionType, around: Mapping[str, object]) -> None:
        """`around` has the local names that an annotation in quotes may use."""
        self.function = function
        self._declared = {
            name: _evaluated(annotation, function, around)
            for name, annotation in function.__annotations__.items()
        }

    @cached_property
    def annotations(self) -> dict[str, str]:
        """Such as "f32", "[f32]" or "str", in the order of the parameters."""
        definition = definition_of(self.function)
        node, found = definition.node.args, {}
        for starred in filter(None, (node.vararg, node.kwarg)):
            message = f"a program cannot take any number of arguments, as '{starred.arg}' does"
            raise CompileError(message, definition.position(starred))
        for parameter in (*node.posonlyargs, *node.args, *node.kwonlyargs):
            if (kind := _kind(self._declared.get(parameter.arg))) is None:
                spelt = parameter.annotation and ast.unparse(parameter.annotation)
                problem = f"cannot have the type {spelt}" if spelt else "has no type"
                advice = "annotate it with one such as i32, f64, Buffer[f32] or str"
                message = f"the parameter '{parameter.arg}' {problem}; {advice}"
                raise CompileError(message, definition.position(parameter))
            found[parameter.arg] = kind
        return found


def _evaluated(annotation: object, function: FunctionType, around: Mapping[str, object]) -> object:
    try:
        for _ in range(2):  # It may be in quotes as well as postponed.
            if isinstance(annotation, str):
                annotation = eval(annotation, function.__globals__, around)
    except Exception:
        return None
    return annotation


def _kind(annotation: object) -> str | None:
    if get_origin(annotation) is Buffer:
        element = type_name(get_args(annotation)[0])
        return element and f"[{ {'int': 'i64', 'float': 'f64'}.get(element, element) }]"
    return "str" if annotation is str else type_name(annotation)


def memory_of(name: str, value: object, *, is_written: bool) -> AnyArray | None:
    """The caller's own memory, if an argument has any. It is one row if that takes no copy."""
    try:
        is_plain = not is_written or isinstance(value, DeviceArray)
        array = _readable(value) if is_plain else writable(value)
    except Mismatch as mismatch:
        raise InputError(f"argument '{name}': {mismatch}") from None
    if array is None or array.ndim <= 1:
        return array
    if isinstance(array, DeviceArray):
        return DeviceArray(array._memory, (array.size,), array.dtype, array.device)
    flat = np.asarray(array).reshape(-1)
    if not flat.size or np.may_share_memory(flat, array):
        return flat
    if is_written:
        raise InputError(f"argument '{name}' is written as one row, and so must be contiguous")
    return array


def _readable(value: object) -> AnyArray | None:
    array = locate(value)[0]
    if isinstance(array, bytes | bytearray | memoryview | ArrayType):
        return np.asarray(memoryview(array))
    return array if isinstance(array, np.ndarray | DeviceArray) else None


def find_same(
    arrays: Mapping[str, AnyArray],
    rivals: Iterable[Sequence[str]],
    kinds: Mapping[str, str],
    written: Container[str],
) -> dict[str, str]:
    """For each parameter that is given another's array, the first that writes or else has it.

    If one of a pair of `rivals` is written, the first is.
    """
    same: dict[str, str] = {}
    for first, other in rivals:
        a, b = arrays.get(first), arrays.get(other)
        if a is None or b is None or not overlap(a, b):
            continue
        if same_array(a, b) and kinds[first] == kinds[other]:
            same[other] = same.get(first, first)
        elif first in written:
            advice = "pass one array, and take views of it in the program"
            raise InputError(f"argument '{other}' overlaps '{first}', which is written; {advice}")
    return same
