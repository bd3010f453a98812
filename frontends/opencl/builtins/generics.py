"""Generic signatures, and lifting a meaning on scalars over vectors.

A form such as `T(T, *I)` stands for one signature for each type `T`. The other letters follow it:

    S  its element                       I  as many `int`s        R  what comparing it gives
    N  signed integers of its size       U  unsigned ones         W  integers of twice its size

A number after `S` makes a vector of that width, and any other word is the type of that name. `*`
makes a pointer that is written through, and `&` one that is only read. Address spaces may come
before either, as in `global/local *T`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.opencl import types
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import INT, Numeric, Scalar, Space, Type, Vector

ALL_WIDTHS = (1, *types.WIDTHS)
NUMBERS = (*types.INTEGERS, *types.FLOATS)

_LETTERS: dict[str, Callable[[Numeric], Type]] = {
    "T": lambda t: t,
    "S": lambda t: t.element,
    "I": lambda t: types.numeric(INT, t.width),
    "R": types.truth_of,
    "N": lambda t: _integers(t, t.element.bits, signed=True),
    "U": lambda t: _integers(t, t.element.bits, signed=False),
    "W": lambda t: _integers(t, 2 * t.element.bits, signed=t.element.is_signed),
}


@dataclass(frozen=True)
class AnyPointer(Type):
    """A parameter that takes pointers of several types."""

    target: Type
    spaces: tuple[Space, ...]
    """Empty if any will do."""
    is_written: bool

    def __str__(self) -> str:
        return f"{'/'.join(self.spaces)} {'const ' * (not self.is_written)}{self.target} *".strip()

    def accepts(self, given: Type) -> bool:
        if not (isinstance(given, types.Pointer) and given.target == self.target):
            return False
        is_in_space = given.space in self.spaces or not self.spaces
        return is_in_space and (given.is_writable or not self.is_written)


class Signature(NamedTuple):
    generic: Generic
    form: tuple[str, ...]
    """The words of the parameters."""
    type: Numeric
    """What `T` is."""
    parameters: tuple[Type, ...]
    result: Type


Build: TypeAlias = Callable[[Site, Signature], Sequence[Value]]


@dataclass(frozen=True, eq=False)
class Generic:
    forms: str
    elements: Sequence[Scalar]
    build: Build
    widths: Sequence[int] = ALL_WIDTHS
    converts: bool = True
    """Whether an argument may be converted to its parameter's type."""
    size: int | None = None
    """The number of bytes that `T` must have, if that is fixed."""
    tells_groups: bool = False

    def signatures(self) -> Iterator[Signature]:
        every = (types.numeric(element, n) for element in self.elements for n in self.widths)
        instances = [type_ for type_ in every if self.size in (None, type_.size)]
        for result, listed in re.findall(r"(\w+)\((.*?)\)", self.forms):
            form = tuple(listed.split(", "))
            for type_ in instances:
                parameters = tuple(_instance(word, type_) for word in form)
                yield Signature(self, form, type_, parameters, _instance(result, type_))


def _instance(word: str, generic: Numeric) -> Type:
    if pointer := re.fullmatch(r"(.*)([*&])(\w+)", word):
        spaces = tuple(map(Space, re.findall(r"\w+", pointer[1])))
        return AnyPointer(_instance(pointer[3], generic), spaces, pointer[2] == "*")
    if word in _LETTERS:
        return _LETTERS[word](generic)
    return Vector(generic.element, int(word[1:])) if word[0] == "S" else types.BY_NAME[word]


def _integers(like: Numeric, bits: int, *, signed: bool) -> Numeric:
    return types.numeric(types.integer(bits, signed=signed), like.width)


Meaning: TypeAlias = Callable[..., Value | tuple[Value, Value]]
"""From the builder, the type of `T`'s elements and a scalar of each argument, to one of the result.

If the last parameter is a pointer, it gives what is stored there too. An `i1` stands for truth.
"""


def each(meaning: Meaning) -> Build:
    """Apply it to each component. A scalar argument serves all of them."""

    def build(site: Site, signature: Signature) -> list[Value]:
        type_, count = signature.type, len(signature.parameters)
        stores = isinstance(signature.parameters[-1], AnyPointer)
        arguments = [site.values(k) for k in range(count - stores)]
        results, stored = [], []
        for k in range(type_.width):
            result = meaning(site.b, type_.element, *(xs[k % len(xs)] for xs in arguments))
            if isinstance(result, tuple):
                stored.append(result[1])
                result = result[0]
            results.append(_truth(result, signature.result) if result.type == i1 else result)
        if stores:
            site.pointer(count - 1).store(stored)
        return results

    return build


def _truth(holds: Value, type_: Type) -> Value:
    """1 in a scalar, and all ones in a vector."""
    assert isinstance(type_, Numeric)
    one = holds.to(type_.element.ir)
    return -one if isinstance(type_, Vector) else one


def table(forms: str, elements: Sequence[Scalar], **meanings: Meaning) -> dict[str, Generic]:
    """Functions that have the same signatures, and work on each component alone."""
    return {name: Generic(forms, elements, each(meaning)) for name, meaning in meanings.items()}
