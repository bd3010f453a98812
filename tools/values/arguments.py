"""From the words of a command line to the arguments of a function."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpuopt.runtime.arguments import Leaves, make_reader
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.text import decode_rows
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Parameter, Scalar, Signature, Text, Tuple, Type
from gpuopt.support.signature import leaves as leaves_of
from gpuopt.support.spelling import did_you_mean
from gpuopt.tools.values.literals import parse_literal

_NAMED = re.compile(r"([^\W\d][\w']*)=(.*)", re.DOTALL)
_ZEROS = re.compile(r"zeros:([0-9]{1,18}(?:,[0-9]{1,18}){0,7})")


def read_arguments(words: Sequence[str], signature: Signature) -> list[Any]:
    given = match_words(words, signature)
    values = ((read_word(given[p.name], p), p) for p in signature.parameters)
    return [writable(value, p) if p.written else value for value, p in values]


def match_words(words: Sequence[str], signature: Signature) -> dict[str, str]:
    """Words of the form `name=ARG` go by name; the others fill the remaining places in order."""
    names = [parameter.name for parameter in signature.parameters]
    given: dict[str, str] = {}
    unnamed = []
    for word in words:
        if not (named := _NAMED.fullmatch(word)):
            unnamed.append(word)
        elif named[1] not in names:
            hint = did_you_mean(named[1], names)
            raise InputError(f"{signature} has no parameter '{named[1]}'{hint}")
        elif named[1] in given:
            raise InputError(f"'{named[1]}' is given twice")
        else:
            given[named[1]] = named[2]

    remaining = [name for name in names if name not in given]
    if len(unnamed) > len(remaining):
        hint = "; quote a value that has spaces" * any(word.endswith(",") for word in words)
        raise InputError(f"too many arguments for {signature}{hint}")
    if missing := remaining[len(unnamed) :]:
        raise InputError(f"{signature} needs a value for {', '.join(map(repr, missing))}")
    return given | dict(zip(remaining, unnamed, strict=True))


def writable(value: Any, parameter: Parameter) -> Any:
    """A copy of the value, with the exact type that a written parameter asks for."""
    return from_leaves(map(np.array, to_leaves(value, parameter)), parameter.type)


def to_leaves(value: Any, parameter: Parameter) -> list[Any]:
    """NumPy's arrays and scalars, of the parameter's exact types."""
    leaves: Leaves = []
    try:
        make_reader(parameter.type, open_device("cpu"))(value, leaves)
    except Mismatch as mismatch:
        raise InputError(f"argument '{parameter.name}': {mismatch}") from None
    return [
        np.frombuffer(leaf, kind.dtype)[0] if isinstance(leaf, bytes) else leaf[0]
        for leaf, kind in zip(leaves, leaves_of(parameter.type), strict=True)
    ]


def from_leaves(arrays: Iterator[Any], type_: Type, rank: int = 0) -> Any:
    match type_:
        case Text() if rank:
            return decode_rows(next(arrays)).astype(object)  # These strings may grow.
        case Array(element):
            return from_leaves(arrays, element, rank + 1)
        case Tuple(()):
            return np.empty(next(arrays).shape, [])
        case Tuple(fields):
            return tuple(from_leaves(arrays, field, rank) for field in fields)
    return next(arrays)


def shape_of_zeros(word: str) -> tuple[int, ...]:
    """The sizes in a word such as `zeros:4,8`, and none for any other."""
    zeros = _ZEROS.fullmatch(word)
    return tuple(map(int, zeros[1].split(","))) if zeros else ()


def is_plain_array(type_: Type) -> bool:
    """Whether it is an array of numbers, of any rank."""
    return type(type_) is Array and (type(type_.element) is Scalar or is_plain_array(type_.element))


def read_word(word: str, parameter: Parameter) -> Any:
    if (shape := shape_of_zeros(word)) and is_plain_array(parameter.type):
        try:
            return np.zeros(shape, leaves_of(parameter.type)[0].dtype)
        except (MemoryError, ValueError):
            raise InputError(f"argument '{parameter.name}': it does not fit in memory") from None
    if word.startswith("@"):
        # Importing the reader of tables would slow the start of every other run.
        from gpuopt.tools.values.files import read_value

        try:
            return read_value(word[1:], parameter.type)
        except InputError as error:
            error.message = f"argument '{parameter.name}': {error.message}"
            raise
    try:
        return parse_literal(word, parameter.type, parameter.name)
    except InputError as error:
        hint = f"; to read the file, write @{word}" * os.path.isfile(word)
        error.message, error.position = f"argument '{parameter.name}': {error.message}{hint}", None
        raise
