"""The kinds of output: where functions start, what is noise, and which names are arbitrary."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_NOTHING = r"(?!)"


@dataclass(frozen=True)
class Format:
    """Each field but the last is a regular expression."""

    sign: str = ""
    """Found in all output of this kind."""
    label: str = _NOTHING
    """The start of a function's first line, up to its parameters, with the group `name`."""
    end: str = _NOTHING
    """A function's last line, in a format where only the functions are worth checking."""
    noise: str = _NOTHING
    """What is left out: a whole line, or its end."""
    value: str = _NOTHING
    """A name that the compiler chose."""
    capture: str = "[^ ]+"
    """What the variable for such a name matches."""
    generic: str = _NOTHING
    """A name that says nothing about its value."""
    operation: str = _NOTHING
    """Its group is the operation of a line, after which such a value is named instead."""
    number: str = _NOTHING
    """A serial number, which may be any."""


MLIR = Format(
    sign=r'^\s*"?(builtin\.module|module|func\.func)\b',
    label=r'\s*(\w+\.func|gpu\.module)( \w+)* @(?P<name>[\w$.-]+|"[^"]*")\(?',
    noise=r'^((builtin\.)?module \{|\}|"builtin\.module"\(\) \(\{|\}\) : \(\) -> \(\))$',
    value=r"(?<=%)[\w$.-]*[\w$]",
    generic=r"\d+|arg\d+",
    operation=r'^\s*%[^=(]*= "?(?:\w+\.)*(\w+)',
)
LLVM = Format(
    sign=r"^target triple = ",
    label=r'define .*?@(?P<name>[\w$.-]+|"[^"]*")\(',
    end=r"\}",
    noise=r"^;.*|\s+; preds = .*",
    value=r"(?<=%)[\w$.-]+|^[\w$.-]+(?=:)",
    generic=r"v?\d+(\..*)?",
    operation=r"^\s*%\S+ = (?:tail )?(\w+)",
    number=r"(?<= [#!])\d+",
)
PTX = Format(
    sign=r"^\.target sm_",
    label=r"(\.visible |\.weak )?\.(entry|func) +(\([^)]*\) *)?(?P<name>[\w$]+)\(?",
    end=r"\}|;",
    noise=r"\s*//.*|^\s*\.reg .*",
    value=r"(?<=%)(?:p|r|rs|rd|rq|f|fd)\d+\b|(?<=\$L__)\w+",
    capture="[A-Za-z0-9_]+",
    generic=r"[a-z]+\d+",
    operation=r"^\s*(?:@\S+ )?([a-z]\w*)",
)
OPENCL_C = Format(
    sign=r"^(__)?kernel void \w+\(",
    label=r"(?!__attribute__)\w[\w *]* \*?(?P<name>\w+)\((?!.*;$)",
    end=r"\}",
    noise=r"^\s*//.*",
    value=r"(?<![\w.])[A-Za-z_]\w*?_\d+(?=(?:_buffer|_offset)?\b(?!\())",
    capture="[A-Za-z0-9_]+",
)
TEXT = Format()


class Line(NamedTuple):
    text: str
    gap: bool
    """Whether something unchecked comes before it."""


@dataclass
class Section:
    """A function, or with no name, what comes before the first."""

    format: Format
    name: str | None = None
    lines: list[Line] = field(default_factory=list)


def sections(output: str) -> Iterator[Section]:
    kinds = (f for f in (MLIR, LLVM, PTX, OPENCL_C) if re.search(f.sign, output, re.MULTILINE))
    format_ = next(kinds, TEXT)
    section, gap = Section(format_), True
    wanted = format_.end == _NOTHING
    for line in output.rstrip("\n").split("\n"):
        if label := re.match(format_.label, line):
            if section.lines:
                yield section
            section, wanted = Section(format_, label["name"].strip('"')), True
        text = re.sub(format_.noise, "", line)
        is_empty_line = format_ is TEXT and not text and not gap
        if wanted and (text.strip() or is_empty_line):
            section.lines.append(Line(text, gap))
            gap = False
        else:
            gap = True
        wanted = wanted and not re.fullmatch(format_.end, text)
    if section.lines:
        yield section
