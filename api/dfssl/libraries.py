"""C libraries, outside a program.

`lib` and `include` add to two lists that the process keeps. A declaration notes what they hold
then. It is looked up when a program that uses it compiles, since it may come before them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any, NoReturn

from gpuopt.dfssl.recipes import Recipe, misuse, stands_for
from gpuopt.dfssl.sources import caller, quoting
from gpuopt.support import c_headers, c_libraries
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_libraries: list[str] = []
_headers: list[str] = []


def _knowing(named: list[str]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A program that calls the function is described with the list, as the argument `outside`."""
    return lambda function: update_wrapper(partial(function, outside=named), function)


def _add(named: list[str], name: object, find: Callable[[str, str, Position], str]) -> None:
    if not isinstance(name, str | os.PathLike):
        raise misuse(f"expected a name or a path, not {type(name).__name__}")
    try:
        found = find(os.fsdecode(name), caller().folder, caller().position)
    except CompileError as error:
        raise quoting(error).with_traceback(None) from None
    named[:] = [*(other for other in named if other != found), found]


@stands_for("lib")
def lib(name: str | os.PathLike[str]) -> None:
    """Load a shared library by its path, or by a name such as "m" for libm."""
    _add(_libraries, name, c_libraries.find)


@_knowing(_headers)
@stands_for("include")
def include(name: str | os.PathLike[str], *, outside: list[str]) -> None:
    """Let `LibSym` read a header: a path, or a name such as "stdlib.h"."""
    _add(outside, name, partial(c_headers.find, earlier=outside))


class _Declaration(Recipe):
    def __init__(self, builtin: str, arguments: Sequence[object], outside: list[str]) -> None:
        super().__init__(builtin, arguments, {"before": tuple(outside), "outside": outside})

    def __repr__(self) -> str:
        return f"<C's {self.arguments[0]}>"


class _Function(_Declaration):
    def __call__(self, *arguments: object) -> NoReturn:
        raise misuse(f"{self.arguments[0]} can only be called in a program")


class _Symbol(_Declaration):
    def __init__(self, name: str, type_: object, outside: list[str]) -> None:
        super().__init__("LibSym", [name, type_], outside)
        self._read = partial(c_headers.read, str(name), [tuple(outside), outside])

    def __int__(self) -> int:
        return int(self._read(caller().position).number)

    def __float__(self) -> float:
        return float(self._read(caller().position).number)


@_knowing(_libraries)
@stands_for("LibFun")
def LibFun(name: str, result: Any, parameters: Sequence[Any], *, outside: list[str]) -> Any:
    """A C function. `Buffer[T]` is a pointer, `str` a `const char *`, and a `None` result void."""
    return _Function("LibFun", [name, result, parameters], outside)


@_knowing(_headers)
@stands_for("LibSym")
def LibSym(name: str, type: Any, *, outside: list[str]) -> Any:
    """A macro or an enumerator of the included headers, as a constant of this type."""
    return _Symbol(name, type, outside)
