"""`print` and f-strings. Each becomes one template, with its constants already spelt out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from xdsl.ir import SSAValue

from gpuopt.dialects import place, text
from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.dfssl import buffers, spans
from gpuopt.frontends.dfssl.conversions import (
    LONE_SURROGATE,
    TEXT_HANDLE,
    as_number,
    as_text,
    convert,
    staged,
    value_of,
)
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL, F32, INT, Type
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    Constant,
    Handle,
    Items,
    Number,
    Record,
    Staged,
    String,
    Text,
)
from gpuopt.frontends.dfssl.views import Array, View
from gpuopt.support import formats
from gpuopt.support.limits import MAX_SOURCE_BYTES

_MOST_PIECES = 64
"""Of a string that is remembered. Otherwise, each `s + s` would double the code."""


class _Field(NamedTuple):
    value: Number | String | View
    specification: str = ""


_Piece: TypeAlias = str | _Field
_NO_TEXT = Text("")


@builtin("print")
def _print(
    s: Stager, *values: Staged, sep: Staged = NONE, end: Staged = NONE, flush: Staged = FALSE
) -> Staged:
    def pieces_of(name: str, given: Staged, default: str) -> list[_Piece]:
        if given != NONE and not isinstance(given, Text | String):
            raise s.error(f"{name} must be None or a str, not {given}")
        return [default] if given == NONE else list(_pieces(s, given))

    shown = _separated(s, values, pieces_of("sep", sep, " "))
    s.b.insert(text.ShowOp(*_template(s, [*shown, *pieces_of("end", end, "\n")])))
    wanted = convert(s.b, as_number(s.b, flush, "flush"), BOOL)
    if wanted != FALSE:
        with s.b.if_(value_of(s.b, wanted)):
            s.b.insert(text.FlushOp())
    return NONE


@builtin("(format)")
def _format(s: Stager, value: Staged, conversion: Staged, specification: Staged) -> Staged:
    letter = as_text(s.b, conversion, "a conversion")
    if letter in ("r", "a") and isinstance(value, Text | String):
        quoted = as_text(s.b, value, f"what !{letter} quotes")
        value = Text(repr(quoted) if letter == "r" else ascii(quoted))
    return _format_call(s, joined(s, value) if letter else value, specification)


@builtin("format")
def _format_call(s: Stager, value: Staged, specification: Staged = _NO_TEXT, /) -> Staged:
    if not isinstance(specification, Text):
        raise s.error("a format, with its width and precision, must be known when it is compiled")
    if not (wanted := specification.text):
        return joined(s, value)
    if not isinstance(value, Constant | Number | Text | String):
        raise s.error(f"{value} takes no format, but is given {wanted!r}")
    kind: formats.Kind = str
    if isinstance(value, Constant | Number):
        kind = float if value.type.is_float else int
        value = convert(s.b, value, INT) if value.type == BOOL else value
    try:
        formats.layout_of(wanted, kind)
        if isinstance(value, Text):
            return Text(format(value.text, wanted))
        if isinstance(value, Constant) and value.type != F32:
            return Text(format(value.number, wanted))
    except (ValueError, OverflowError) as error:
        raise s.error(str(error)) from None
    return _string(
        s, [_Field(_running(s, value) if isinstance(value, Constant) else value, wanted)]
    )


@builtin("(join)")
def joined(s: Stager, *values: Staged) -> Staged:
    if len(values) == 1 and isinstance(values[0], String):
        return values[0]
    return _string(s, _separated(s, values, []))


@builtin("str")
def _str(s: Stager, value: Staged = _NO_TEXT, /) -> Staged:
    return joined(s, value)


def with_zero(s: Stager, string: Text | String) -> String:
    """In a new buffer, and followed by a zero."""
    return _rendered(s, [*_pieces(s, string), "\0"])


def _rendered(s: Stager, pieces: Sequence[_Piece]) -> String:
    buffer = s.b.emit(text.RenderOp(*_template(s, pieces)))
    return String(Handle(TEXT_HANDLE, buffer), staged(s.b.emit(place.LengthOp(buffer.ssa))))


def _string(s: Stager, pieces: Sequence[_Piece]) -> Text | String:
    """What prints it uses the pieces, unless a buffer among them may have changed by then."""
    fields = [piece for piece in pieces if isinstance(piece, _Field)]
    texts = [piece for piece in pieces if isinstance(piece, str)]
    if sum(map(len, texts)) > MAX_SOURCE_BYTES:
        raise s.error(f"this str is longer than the limit of {MAX_SOURCE_BYTES} characters")
    if not fields:
        return Text("".join(texts))
    string = _rendered(s, pieces)
    if len(pieces) <= _MOST_PIECES and not any(isinstance(field.value, View) for field in fields):
        _known_strings(s)[string.handle.value.ssa] = pieces
    return string


def _known_strings(s: Stager) -> dict[SSAValue, Sequence[_Piece]]:
    known = s.program.memo.setdefault(_known_strings, {})
    assert isinstance(known, dict)
    return known


def _separated(s: Stager, values: Sequence[Staged], between: Sequence[_Piece]) -> list[_Piece]:
    return [
        p for n, value in enumerate(values) for p in (*(between if n else ()), *_pieces(s, value))
    ]


def _pieces(s: Stager, value: Staged) -> Iterator[_Piece]:
    match s.usable(value, "this"):
        case Text(content):
            yield content
        case String() as string:
            yield from _known_strings(s).get(string.handle.value.ssa, [_Field(string)])
        case Constant() as known if known.type == F32:
            yield _Field(_running(s, known))
        case Constant(type_, number):
            yield str(number).lower() if type_ == BOOL else repr(number)
        case Number() as running:
            yield _Field(running)
        case View() | Array():
            yield _Field(buffers.as_view(s, value, "this", writes=False))
        case Items(items, is_list):
            closing = "]" if is_list else ",)" if len(items) == 1 else ")"
            yield from ("[" if is_list else "(", *_separated(s, items, [", "]), closing)
        case Record(title, _, items, is_tuple) if is_tuple:
            yield from (f"{title.removeprefix('a ')}(", *_separated(s, items, [", "]), ")")
        case other if other == NONE:
            yield "None"
        case other:
            raise s.error(f"{other} cannot be shown as text")


def _running(s: Stager, x: Constant) -> Number:
    """Python does not know the shortest digits of an `f32`."""
    return Number(x.type, value_of(s.b, x))


def _template(s: Stager, pieces: Sequence[_Piece]) -> tuple[str, list[SSAValue]]:
    template, values = "", list[SSAValue]()
    for piece in pieces:
        if isinstance(piece, str):
            template += piece.replace("{", "{{").replace("}", "}}")
            continue
        match value := piece.value:
            case Number():
                words, operands = _words(value.type), [value.value.ssa]
            case String():
                words, operands = [], list(bytes_of(s.b, value))
            case View():
                memory = _elements(s, value)
                words = [*_words(value.element), formats.LIST]
                operands = [memory.ssa, value_of(s.b, value.length).ssa]
        template += "{" + f"{' '.join(words)}:{piece.specification}".removesuffix(":") + "}"
        values += operands
    if any("\ud800" <= character <= "\udfff" for character in template):
        raise s.error(LONE_SURROGATE)
    return template, values


def _elements(s: Stager, view: View) -> Value:
    spans.require_within(s, view, replace(view.whole, writes=FALSE), "the buffer that is shown")
    start, length = value_of(s.b, view.start), value_of(s.b, view.length)
    memory = buffers.acquire(s, view, (start, length), writes=False)
    return s.b.emit(place.WindowOp(memory.ssa, start.ssa))


def _words(type_: Type) -> list[str]:
    return [formats.UNSIGNED] if type_.scalar.is_unsigned else []


def bytes_of(b: Builder, string: String) -> tuple[SSAValue, SSAValue]:
    """A `memref` of the bytes, and their count."""
    return b.acquire(string.handle.value, place.Access.READ).ssa, value_of(b, string.length).ssa
