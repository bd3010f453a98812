"""`printf`: its format is checked against the arguments, and restated as one of C's."""

import re
from collections.abc import Iterator, Sequence

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Value
from gpuopt.frontends.opencl import core, types
from gpuopt.frontends.opencl.printing import Message
from gpuopt.frontends.opencl.sites import Overload, Site
from gpuopt.frontends.opencl.types import INT, Numeric, Scalar, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>[0-9]*)(?:\.(?P<precision>[0-9]*))?"
    r"(?:v(?P<vector>[0-9]*))?(?P<length>hh|hl|h|ll|l|z|)(?P<kind>.?)",
    re.DOTALL,
)
_BITS = {"hh": 8, "h": 16, "hl": 32, "l": 64, "ll": 64, "z": 64}
_LENGTHS = {8: "hh", 16: "h", 32: "", 64: "ll"}
_OF_INTEGERS, _OF_FLOATS = "diouxXc", "aAeEfFgG"
_MOST_DIGITS = 4
"""Of a width or a precision."""
_LONGEST_NUMBER = 320
"""The text of any number, but for its padding and its precision."""


def printf(arguments: Sequence[core.Expression], position: Position) -> Overload:
    if not arguments:
        raise CompileError("'printf' takes a format", position)
    if (text := core.text_of(arguments[0])) is None:
        raise CompileError("the format of 'printf' must be a string literal", arguments[0].position)
    reader = _Reader(arguments)
    restated = _CONVERSION.sub(reader.restate, text.partition("\0")[0])
    longest = len(restated.encode()) + reader.growth
    message = Message(position, restated, tuple(reader.types), longest)

    def build(site: Site) -> list[Value]:
        values = [value for number in reader.logged for value in site.values(number)]
        return [site.b.select(site.log.append(message, values), site.b.constant(0, INT.ir), -1)]

    return Overload(reader.parameters, INT, build, is_pure=False)


class _Reader:
    def __init__(self, arguments: Sequence[core.Expression]):
        self._position = arguments[0].position
        self._left: Iterator[tuple[int, core.Expression]] = enumerate(arguments[1:], 1)
        self.parameters: list[Type] = [argument.type for argument in arguments]
        self.logged: list[int] = []
        """The arguments whose values go in the log."""
        self.types: list[Attribute] = []
        self.growth = 0
        """How much longer than the format the text can be."""

    def restate(self, found: re.Match[str]) -> str:
        if found[0] == "%%":
            return found[0]
        if (flaw := _flaw(found)) is not None:
            raise CompileError(f"{found[0]!r} in this format {flaw}", self._position)
        number, argument = next(self._left, (0, None))
        if argument is None:
            raise CompileError(f"there is no argument for '{found[0]}'", self._position)
        if found["kind"] == "s":
            return _string(found, argument).replace("%", "%%")
        self.parameters[number] = type_ = _parameter(found, argument)
        self.logged.append(number)
        self.types += [type_.element.ir] * type_.width
        room = int(found["width"] or 0) + int(found["precision"] or 0) + _LONGEST_NUMBER
        self.growth += room * type_.width
        precision = "" if found["precision"] is None else f".{found['precision']}"
        length = "" if found["kind"] in f"c{_OF_FLOATS}" else _LENGTHS[type_.element.bits]
        one = f"%{found['flags']}{found['width']}{precision}{length}{found['kind']}"
        return ",".join([one] * type_.width)


def _flaw(found: re.Match[str]) -> str | None:
    kind, vector = found["kind"], found["vector"]
    if not kind:
        return "is not finished; '%%' prints a percent sign"
    if kind == "*":
        return "takes a number from an argument, which OpenCL C does not allow"
    if kind == "p":
        return "prints an address, which pointers do not have here; print an index instead"
    if kind not in f"s{_OF_INTEGERS}{_OF_FLOATS}":
        return "is not a conversion"
    if max(len(found["width"]), len(found["precision"] or "")) > _MOST_DIGITS:
        return f"has a width or a precision above {'9' * _MOST_DIGITS}"
    if vector is not None and vector not in map(str, types.WIDTHS):
        return "needs a vector's width: 2, 3, 4, 8 or 16"
    if kind in "cs" and (vector or found["length"]):
        return "can have neither a vector's width nor a length"
    return None


def _string(found: re.Match[str], argument: core.Expression) -> str:
    if (text := core.text_of(argument)) is None:
        raise CompileError(f"'{found[0]}' takes a string literal", argument.position)
    most = None if found["precision"] is None else int(found["precision"] or 0)
    kept = text.partition("\0")[0].encode()[:most]
    pad = bytes.ljust if "-" in found["flags"] else bytes.rjust
    return pad(kept, int(found["width"] or 0)).decode(errors="replace")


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
