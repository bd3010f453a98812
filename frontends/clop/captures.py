"""The host's variables, from the lines that declare them to the front end.

A line is one of these:

    n: int32          a scalar, under NumPy's name for its type
    a: float          a Python float, which takes a floating partner's type
    x: [[float32]]    an array, here of rank 2
    p: [{m:int8@0 v:float32*3@4}16/4]
                      a structured array, whose records of 16 bytes come as rows of 4-byte words
    z = x             another name for an array
    z ~ x             an array that lies partly in the memory of one that is written
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gpuopt.frontends.clop.core import Shaped
from gpuopt.frontends.opencl import core, types
from gpuopt.frontends.opencl.types import (
    DOUBLE,
    LONG,
    Array,
    Field,
    Pointer,
    Record,
    Scalar,
    Space,
    Type,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_TYPES = {
    "bool": types.BOOL,
    "float": DOUBLE,
    **{f"{'u' * (not t.is_signed)}int{t.bits}": t for t in types.INTEGERS},
    **{f"float{t.bits}": t for t in types.FLOATS},
}
_FIELD = rf"(\w+):({'|'.join(_TYPES)})((?:\*\d+)*)@(\d+)"
_RECORD = re.compile(rf"\{{(?P<fields>(?:{_FIELD} ?)+)\}}(?P<size>\d+)/(?P<word>[1248])")
_LINE = re.compile(r"(\S+): (\[{0,3})([^][]+)\]*|(\S+) ([=~]) (\S+)")
CONST = core.Qualifiers(const=True)


@dataclass(eq=False)
class Capture:
    variable: core.Variable
    element: Type
    is_weak: bool
    extents: list[core.Variable]
    overlaps: list["Capture"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def unit(self) -> Scalar:
        """What the host gives it as."""
        word = types.integer(8 * self.element.alignment, signed=False)
        return self.element if isinstance(self.element, Scalar) else word

    @property
    def rank(self) -> int:
        """As the host gives it."""
        return len(self.extents) + isinstance(self.element, Record)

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
            case (str(name), str(brackets), str(element), *_) if element in _TYPES or (
                brackets and _RECORD.fullmatch(element)
            ):
                captures[name] = _capture(name, element, len(brackets), at)
            case (*_, str(name), "=", str(other)) if other in captures:
                captures[name] = captures[other]
            case (*_, str(name), "~", str(other)) if {name, other} <= captures.keys():
                captures[name].overlaps.append(captures[other])
            case _:
                raise CompileError(f"'{line}' does not declare a variable, as 'x: [float32]' does")
    return captures


def _capture(name: str, spelling: str, rank: int, at: Position) -> Capture:
    element: Type
    if record := _RECORD.fullmatch(spelling):
        element = Record(f"an element of {name}")
        fields = [_field(*parts) for parts in re.findall(_FIELD, record["fields"])]
        element.lay_out(fields, int(record["size"]), int(record["word"]))
    else:
        element = _TYPES[spelling]
    variable = core.Variable(at, name, Pointer(element, Space.GLOBAL) if rank else element, CONST)
    extents = [core.Variable(at, f"{name}_{axis}", LONG, CONST) for axis in range(rank)]
    return Capture(variable, element, spelling == "float", extents)


def _field(name: str, dtype: str, shape: str, offset: str) -> Field:
    type_: Type = _TYPES[dtype]
    for length in reversed(shape.split("*")[1:]):
        type_ = Array(type_, int(length))
    return Field(name, type_, int(offset))
