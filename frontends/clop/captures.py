"""The host's variables, from the lines that declare them to the front end.

n: int32          a scalar, under NumPy's name for its type
a: float          a Python float, which takes a floating partner's type
x: [[float32]]    an array, here of rank 2
z = x             another name for an array
z ~ x             an array that lies partly in the memory of one that is written
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gpuopt.frontends.clop.core import Shaped
from gpuopt.frontends.opencl import core, types
from gpuopt.frontends.opencl.types import DOUBLE, LONG, Pointer, Scalar, Space
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_TYPES = {
    "bool": types.BOOL,
    "float": DOUBLE,
    **{f"{'u' * (not t.is_signed)}int{t.bits}": t for t in types.INTEGERS},
    **{f"float{t.bits}": t for t in types.FLOATS},
}
_LINE = re.compile(r"(\S+): (\[{0,3})(\w+)\]*|(\S+) ([=~]) (\S+)")
CONST = core.Qualifiers(const=True)


@dataclass(eq=False)
class Capture:
    variable: core.Variable
    element: Scalar
    is_weak: bool
    extents: list[core.Variable]
    overlaps: list["Capture"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.variable.name

    @cached_property
    def shaped(self) -> Shaped:
        return Shaped(self.variable, [read(extent, extent.position) for extent in self.extents])


def read(variable: core.Variable, at: Position) -> core.Expression:
    """Its value, which is no place, and so can be neither assigned nor pointed to."""
    return core.Convert(at, variable.type, core.Name(at, variable.type, CONST, variable))


def read_captures(lines: Iterable[str], at: Position) -> dict[str, Capture]:
    captures: dict[str, Capture] = {}
    for line in lines:
        match (parts := _LINE.fullmatch(line)) and parts.groups():
            case (str(name), str(brackets), str(dtype), *_) if dtype in _TYPES:
                captures[name] = _capture(name, dtype, len(brackets), at)
            case (*_, str(name), "=", str(other)) if other in captures:
                captures[name] = captures[other]
            case (*_, str(name), "~", str(other)) if {name, other} <= captures.keys():
                captures[name].overlaps.append(captures[other])
            case _:
                raise CompileError(f"'{line}' does not declare a variable, as 'x: [float32]' does")
    return captures


def _capture(name: str, dtype: str, rank: int, at: Position) -> Capture:
    element = _TYPES[dtype]
    variable = core.Variable(at, name, Pointer(element, Space.GLOBAL) if rank else element, CONST)
    extents = [core.Variable(at, f"{name}_{axis}", LONG, CONST) for axis in range(rank)]
    return Capture(variable, element, dtype == "float", extents)
