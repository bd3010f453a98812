"""Printing as MLIR's runner libraries and C's `printf` do."""

import re
from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import text
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i1, i8, i16, i32, i64, index, is_float
from gpuopt.passes.rewriting import error
from gpuopt.passes.upstream.shapes import load, ranked
from gpuopt.passes.upstream.stage import given
from gpuopt.support.formats import MOST_DIGITS

PUNCTUATION = {"newline": "\n", "comma": ", ", "open": "( ", "close": " )", "no_punctuation": ""}

_CONVERSION = re.compile(r"%([-+ #0]*)([0-9]*)(\.[0-9]*)?(hh|h|ll|l|z|j|t)?(.?)", re.DOTALL)
_WIDTHS = {"hh": i8, "h": i16, None: i32}


def show(b: Builder, template: str, *values: Value) -> list[Value]:
    return b.emit_all(text.ShowOp(template, unwrap(values)))


def _literal(content: str) -> str:
    return content.replace("{", "{{").replace("}", "}}")


def show_number(b: Builder, number: Value, ending: str = "") -> list[Value]:
    field = "{:g}" if is_float(number.type) else "{unsigned}" if number.type == index else "{}"
    return show(b, field + ending, number.to(i64) if number.type in (i1, index) else number)


def vector_print(b: Builder, op: Operation) -> list[Value]:
    if (string := given(op, "stringLiteral")) is not None:
        return show(b, _literal(string.data))
    punctuation = given(op, "punctuation")
    ending = PUNCTUATION["newline" if punctuation is None else punctuation.data]
    return show_number(b, b.value(op.operands[0]), ending) if op.operands else show(b, ending)


def show_memref(b: Builder, unranked: SSAValue) -> list[Value]:
    """Its address is always shown as 0."""
    memory = ranked(b, unranked)
    _, offset, *numbers = b.emit_all(memref.ExtractStridedMetaDataOp(memory))
    rank = len(numbers) // 2
    row = ", ".join(["{}"] * rank)
    heading = f"rank = {rank} offset = {{}} sizes = [{row}] strides = [{row}] data = \n"
    show(b, f"Unranked Memref base@ = 0x0 {heading}", offset, *numbers)

    def show_part(point: Sequence[Value]) -> None:
        if len(point) == rank:
            show_number(b, load(b, memory, point))
            return
        show(b, "[")
        with b.for_(0, numbers[len(point)]) as i:
            with b.if_(i > 0):
                show(b, ", " + "\n" * (len(point) < rank - 1) + " " * (len(point) + 1))
            show_part([*point, i])
        show(b, "]")

    if rank == 0:
        show(b, "[")
    show_part([])
    return show(b, "\n" if rank else "]\n")


def printf(b: Builder, op: Operation) -> list[Value]:
    format_, rest = given(op, "format").data, iter(b.values(op.operands))
    template, values, done = "", [], 0
    for found in _CONVERSION.finditer(format_):
        template += _literal(format_[done : found.start()])
        done = found.end()
        if found[0] == "%%":
            template += "%"
        elif (value := next(rest, None)) is None:
            raise error(op, f"there is no value for '{found[0]}'")
        elif (field := _field(found, value)) is None:
            raise error(op, f"the conversion '{found[0]}' is not supported for {value.type}")
        else:
            template += field
            values.append(value if is_float(value.type) else _as_read(value, found[4]))
    return show(b, template + _literal(format_[done:]), *values)


def _as_read(value: Value, length: str | None) -> Value:
    """An integer as wide as the conversion takes it to be."""
    return value.to(_WIDTHS.get(length, i64))


def _field(conversion: re.Match[str], value: Value) -> str | None:
    flags, width, precision, _, letter = conversion.groups("")
    digits = int(precision[1:] or 0)
    if not letter or max(int(width or 0), digits) > MOST_DIGITS:
        return None
    if is_float(value.type):
        if letter not in "eEfFgG":
            return None
    elif letter not in "diuxXo" or precision or "#" in flags:
        return None
    is_unsigned = letter in "uxXo"
    sign = "" if is_unsigned else "+" if "+" in flags else " " * (" " in flags)
    layout = "<" * ("-" in flags) + sign + "#" * ("#" in flags)
    layout += "0" * ("0" in flags and "-" not in flags) + width + f".{digits}" * bool(precision)
    return f"{{{'unsigned' * is_unsigned}:{layout}{'d' if letter in 'iu' else letter}}}"
