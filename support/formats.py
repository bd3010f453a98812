"""Templates for text, in the notation of Python's `str.format`."""

import re
from string import Formatter
from typing import NamedTuple, TypeAlias

MOST_DIGITS = 999
"""Of a width or a precision."""
UNSIGNED, LIST = "unsigned", "list"
"""The words that the name of a field may have."""

_SPECIFICATION = re.compile(
    r"(?:(?P<fill>[^{}])?(?P<align>[<>=^]))?(?P<sign>[-+ ])?(?P<z>z)?(?P<alternate>#)?(?P<zero>0)?"
    r"(?P<width>[0-9]+)?(?P<grouping>[,_])?(?:\.(?P<precision>[0-9]+))?(?P<type>[bdoxXeEfFgG%s])?"
)

Kind: TypeAlias = type[int] | type[float] | type[str]


class Field(NamedTuple):
    before: str
    """The literal text that leads up to it."""
    specification: str
    unsigned: bool = False
    is_list: bool = False


class Layout(NamedTuple):
    """A specification with its defaults filled in. A letter that is left out is ""."""

    fill: str
    align: str
    sign: str
    grouping: str
    type: str
    width: int
    precision: int
    """-1 if there is none."""
    alternate: bool
    unsigned_zero: bool


def split_template(template: str) -> tuple[list[Field], str]:
    """The fields, and the text after the last. It raises `ValueError`."""
    fields, text = [], ""
    for literal, name, specification, conversion in Formatter().parse(template):
        text += literal
        if name is not None:
            if (words := set(name.split())) - {UNSIGNED, LIST} or conversion:
                raise ValueError(
                    f"a field has no conversion, and only '{UNSIGNED} {LIST}' for a name"
                )
            fields.append(Field(text, specification or "", UNSIGNED in words, LIST in words))
            text = ""
    return fields, text


def layout_of(specification: str, kind: Kind) -> Layout:
    """It raises `ValueError` where Python would, and for the little that only Python can do."""
    if (found := _SPECIFICATION.fullmatch(specification)) is None:
        raise ValueError(f"the format {specification!r} is not supported")
    width, precision = int(found["width"] or 0), int(found["precision"] or -1)
    if max(width, precision) > MOST_DIGITS:
        raise ValueError(f"a width or a precision can be at most {MOST_DIGITS}")
    try:
        format(kind(), specification)
    except ValueError as error:
        noun = {int: "an integer", float: "a float", str: "a string"}[kind]
        raise ValueError(f"the format {specification!r} does not suit {noun}") from error
    return Layout(
        fill=found["fill"] or found["zero"] or " ",
        align=found["align"] or ("<" if kind is str else "=" if found["zero"] else ">"),
        sign=(found["sign"] or "").strip("-"),
        grouping=found["grouping"] or "",
        type=found["type"] or "",
        width=width,
        precision=precision,
        alternate=bool(found["alternate"]),
        unsigned_zero=bool(found["z"]),
    )
