"""OpenCL C's built-in functions, other than those of work-items, barriers and fences.

Each module has a table of generic signatures, and most give a function's meaning on scalars only.
"""

import re
from collections.abc import Sequence

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.builtins import (
    conversions,
    formats,
    geometry,
    integers,
    maths,
    memory,
    relations,
)
from gpuopt.frontends.opencl.builtins.generics import Generic
from gpuopt.frontends.opencl.builtins.overloads import choose
from gpuopt.frontends.opencl.sites import Overload
from gpuopt.support.source import Position

_TABLES = [module.TABLE for module in (maths, integers, geometry, relations, conversions, memory)]

NAMES = frozenset(["printf"]).union(*_TABLES)

_LACKING = {
    r"(read|write)_image.*|get_image_.*": "images are not supported",
    r"v(load|store)a?_half.*|(convert|as)_half.*": "'half' is not supported",
    r"ctz|(work|sub)_group_.*|get_(sub_group|enqueued|\w+_linear)_.*|atomic_(fetch|load|store).*": (
        "it came after OpenCL C 1.2"
    ),
}


def is_builtin(name: str) -> bool:
    return name in NAMES


def excuse(name: str) -> str | None:
    """Why there is no such function, if other compilers have one."""
    return next((f"; {why}" for names, why in _LACKING.items() if re.fullmatch(names, name)), None)


def generics(name: str) -> tuple[Generic, ...]:
    return tuple(table[name] for table in _TABLES if name in table)


def resolve(name: str, arguments: Sequence[core.Expression], position: Position) -> Overload:
    """The overload that a call means. It is a `CompileError` if there is none."""
    if name == "printf":
        return formats.printf(arguments, position)
    return choose(name, generics(name), [argument.type for argument in arguments], position)
