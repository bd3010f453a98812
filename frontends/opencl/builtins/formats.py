"""`printf`: its format is checked against the arguments, and restated as one of C's."""

import re
from collections.abc import Sequence
from functools import partial

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.opencl import core, types
from gpuopt.frontends.opencl.printing import Message, Strings
from gpuopt.frontends.opencl.sites import Overload, Reference, Site
from gpuopt.frontends.opencl.types import CHAR, INT, Numeric, Pointer, Scalar, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>[0-9]*)(?:\.(?P<precision>[0-9]*))?"
    r"(?:v(?P<vector>[0-9]*))?(?P<length>hh|hl|h|ll|l|z|)(?P<kind>.?)",
    re.DOTALL,
)
_BITS = {"hh": 8, "h": 16, "hl": 32, "l": 64, "ll": 64, "z": 64}
_LENGTHS = {8: "hh", 16: "h", 32: "", 64: "ll"}
_OF_INTEGERS, _OF_FLOATS = "diouxX", "aAeEfFgG"
_MOST_DIGITS = 4
"""Of a width or a precision."""
_LONGEST_NUMBER = 320
"""The text of any number, but for its padding and its precision."""


def printf(arguments: Sequence[core.Expression], position: Position) -> Overload:
    if not arguments:
        raise CompileError("'printf' takes a format", position)
    if (text := _text_of(arguments[0])) is None:
        raise CompileError("the format of 'printf' must be a string literal", arguments[0].position)
    reader = _Reader(arguments)
    restated = _CONVERSION.sub(reader.restate, text)
    longest = len(restated.encode()) + reader.growth
    message = Message(position, restated, tuple(reader.types), longest)

    def build(site: Site) -> list[Value]:
        values: list[Value] = []
        for number in range(1, reader.used):
            if texts := reader.texts.get(number):
                values.append(_number_of(site.b, site.pointer(number), texts))
            else:
                values += site.values(number)
        return [site.b.select(site.log.append(message, values), site.b.constant(0, INT.ir), -1)]

    return Overload(reader.parameters, INT, build, is_pure=False)


class _Reader:
    def __init__(self, arguments: Sequence[core.Expression]):
        self._arguments = arguments
        self.used = 1
        """How many arguments the format has taken so far, counting itself."""
        self.parameters: list[Type] = [argument.type for argument in arguments]
        self.texts: dict[int, Strings] = {}
        """What each argument of a `%s` may be."""
        self.types: list[Attribute | Strings] = []
        self.growth = 0
        """How much longer than the format the text can be."""

    def restate(self, found: re.Match[str]) -> str:
        if found[0] == "%%":
            return found[0]
        if (flaw := _flaw(found)) is not None:
            raise CompileError(f"{found[0]!r} in this format {flaw}", self._arguments[0].position)
        if self.used == len(self._arguments):
            raise CompileError(
                f"there is no argument for '{found[0]}'", self._arguments[0].position
            )
        number, kind = self.used, found["kind"]
        self.used += 1
        if kind == "s":
            self.texts[number] = strings = tuple(dict.fromkeys(_texts_of(self._arguments[number])))
            self.types.append(strings)
            count, length, longest = 1, "", max(len(string.encode()) for string in strings)
        else:
            self.parameters[number] = type_ = _parameter(found, self._arguments[number])
            self.types += [type_.element.ir] * type_.width
            length = _LENGTHS[type_.element.bits] if kind in _OF_INTEGERS else ""
            count, longest = type_.width, _LONGEST_NUMBER
        self.growth += count * (int(found["width"] or 0) + int(found["precision"] or 0) + longest)
        precision = "" if found["precision"] is None else f".{found['precision']}"
        return ",".join([f"%{found['flags']}{found['width']}{precision}{length}{kind}"] * count)


def _texts_of(argument: core.Expression) -> list[str]:
    if isinstance(argument, core.Convert) and isinstance(argument.operand, core.Conditional):
        return _texts_of(argument.operand)
    if isinstance(argument, core.Conditional):
        choices = [*(choice for _, choice in argument.arms), argument.otherwise]
        return [text for choice in choices for text in _texts_of(choice)]
    is_string = isinstance(argument.type, Pointer) and argument.type.target == CHAR
    if not is_string or (text := _text_of(argument)) is None:
        raise CompileError("'%s' takes a string literal, or a choice of them", argument.position)
    return [text]


def _text_of(argument: core.Expression) -> str | None:
    if (spelt := core.text_of(argument)) is None:
        return None
    try:
        return spelt.partition(b"\0")[0].decode()
    except UnicodeDecodeError:
        raise CompileError("what 'printf' prints must be UTF-8", argument.position) from None


def _number_of(b: Builder, string: Reference, texts: Strings) -> Value:
    """Which of the texts it is. It is only read where those that are left first differ."""

    def among(left: dict[bytes, int]) -> list[Value]:
        if len(left) == 1:
            return [b.constant(min(left.values()), INT.ir)]
        at, column = next((k, c) for k, c in enumerate(zip(*left, strict=False)) if len(set(c)) > 1)
        byte = string.load(at)[0]
        arms = [
            (partial(byte.eq, c), partial(among, {t: n for t, n in left.items() if t[at] == c}))
            for c in sorted(set(column))
        ]
        return b.cases(arms[1:], arms[0][1])

    return among({text.encode() + b"\0": number for number, text in enumerate(texts)})[0]


def _flaw(found: re.Match[str]) -> str | None:
    kind, vector = found["kind"], found["vector"]
    if not kind:
        return "is not finished; '%%' prints a percent sign"
    if kind == "*":
        return "takes a number from an argument, which OpenCL C does not allow"
    if kind == "p":
        return "prints an address, which pointers do not have here; print an index instead"
    if kind not in f"cs{_OF_INTEGERS}{_OF_FLOATS}":
        return "is not a conversion"
    if max(len(found["width"]), len(found["precision"] or "")) > _MOST_DIGITS:
        return f"has a width or a precision above {'9' * _MOST_DIGITS}"
    if vector is not None and vector not in map(str, types.WIDTHS):
        return "needs a vector's width: 2, 3, 4, 8 or 16"
    if kind in "cs" and (vector or found["length"]):
        return "can have neither a vector's width nor a length"
    return None


def _parameter(found: re.Match[str], argument: core.Expression) -> Numeric:
    """A scalar integer is converted to the conversion's size, as `%d` of a `size_t` needs."""
    given, bits = argument.type, _BITS.get(found["length"])
    is_float, width = found["kind"] in _OF_FLOATS, int(found["vector"] or 1)
    if isinstance(given, Numeric) and (given.element.is_float, given.width) == (is_float, width):
        if isinstance(given, Scalar):
            return given if is_float else types.integer(bits or INT.bits, signed=True)
        if bits in (None, given.element.bits):
            return given
    kind = "floating-point number" if is_float else "integer"
    sized = f" of {bits} bits" * (bits is not None)
    wanted = (
        f"a vector of {width} {kind}s{sized}" if width > 1 else f"a{'n' * (not is_float)} {kind}"
    )
    raise CompileError(f"'{found[0]}' takes {wanted}, not '{given}'", argument.position)
