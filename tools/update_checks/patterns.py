"""Turns a function's lines into directives that match them, whatever its values are called."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from filecheck.options import Options

from gpuopt.tools.update_checks.formats import TEXT, Format, Section
from gpuopt.tools.update_checks.running import SCRATCH

_ANY_NUMBER = "{{[0-9]+}}"

_LOCATED = re.compile(r"loc\(|: (error|warning|note|remark): ")
"""A line in which line numbers are expected. They shift whenever the test is edited."""

_KEYWORDS = r"(?:RUN|COM|XFAIL|REQUIRES|UNSUPPORTED|DEFINE|ALLOW_RETRIES)(?=:)|END(?=\.)"
"""lit and filecheck find these anywhere in a line."""


class Directive(NamedTuple):
    kind: str
    """What follows the prefix, such as "-NEXT"."""
    pattern: str


class Context(NamedTuple):
    """What the patterns must keep clear of."""

    folders: Collection[str]
    """Paths that differ from one machine to the next."""
    prefixes: Collection[str]


def directives(section: Section, options: Options, context: Context) -> Iterator[Directive]:
    writer = _Writer(section.format, options, context)
    for index, (text, gap) in enumerate(section.lines):
        label = re.match(section.format.label, text) if index == 0 else None
        if label and not options.match_full_lines:
            # A label can define no variable, so the parameters get a line of their own.
            yield Directive("-LABEL", writer.pattern(label[0], capturing=False))
            if rest := text[label.end() :].strip():
                indent = " " * (len(text) - len(text.lstrip(" ")) + 4)
                yield Directive("-SAME", indent + writer.pattern(rest))
        elif text:
            yield Directive("" if gap else "-NEXT", writer.pattern(text))
        else:
            yield Directive("-EMPTY", "")


class _Writer:
    def __init__(self, format_: Format, options: Options, context: Context) -> None:
        self.format, self.options = format_, options
        self.variables: dict[str, str] = {}
        self.reserved = "|".join(map(re.escape, ["COM", "RUN", *sorted(context.prefixes)]))
        folders = sorted({*context.folders} - {"/"}, key=len, reverse=True)
        varying = {
            "scratch": rf"{SCRATCH}[^\s\"']*?\.tmp",
            "folder": rf"(?:{'|'.join(map(re.escape, folders))})/",
            "line": r'(?:(?<=[\w"]:)|(?<= at ))\d+(?=:\d+\b)' r"|(?<=\bline )\d+",
            "number": format_.number,
            "value": format_.value,
            "quote": r'\\.|"',
        }
        self.varying = re.compile("|".join(f"(?P<{k}>{v})" for k, v in varying.items()))

    def pattern(self, line: str, capturing: bool = True) -> str:
        strict = self.options.strict_whitespace
        text = line if strict and self.options.match_full_lines else line.strip()
        indent = "" if text == line else line[: len(line) - len(line.lstrip())].expandtabs(2)
        text = text if strict else re.sub(r"[ \t]+", " ", text)
        pieces, done, in_string = [], 0, False
        for match in self.varying.finditer(text):
            in_string ^= match[0] == '"'
            if match.lastgroup == "value" and capturing and not in_string:
                piece = self._variable(match, text)
            elif not (piece := self._wildcard(match, text)):
                continue
            pieces += [self._literal(text[done : match.start()], before=piece), piece]
            done = match.end()
        pattern = "".join(pieces) + self._literal(text[done:])
        if self.format is TEXT and not self.options.match_full_lines:
            # Or "42" would match "-421".
            start = "{{^}}" if re.match(r"[\w.]", line) and re.match(r"[\w.]", pattern) else ""
            pattern = start + pattern + ("{{$}}" if re.search(r"\w$", line) else "")
        return indent + pattern

    def _wildcard(self, match: re.Match[str], line: str) -> str:
        if match.lastgroup in ("scratch", "folder"):
            return "{{.*}}"
        if match.lastgroup == "number" or (match.lastgroup == "line" and _LOCATED.search(line)):
            return _ANY_NUMBER
        return ""

    def _variable(self, value: re.Match[str], line: str) -> str:
        if name := self.variables.get(value[0]):
            return f"[[{name}]]"
        stem = self._describe(value, line)
        if re.search(rf"COM|RUN|DEFINE$|XFAIL$|(?<![A-Z_])({self.reserved})$", stem):
            stem = stem.capitalize() if len(stem) > 1 else f"{stem}_"
        taken = {*self.variables.values(), *self.options.variables}
        names = (f"{stem}_{n}" if n else stem for n in count())
        self.variables[value[0]] = name = next(name for name in names if name not in taken)
        # With nothing before it, a variable might capture only the end of a name.
        return "{{^}}" * (value.start() == 0) + f"[[{name}:{self.format.capture}]]"

    def _describe(self, value: re.Match[str], line: str) -> str:
        """The value's own name if it has one, else that of what makes it."""
        word = re.sub(r"(?<=.)_\d+$", "", value[0])
        if re.fullmatch(self.format.generic, word):
            operation = re.search(self.format.operation, line)
            is_result = operation and " = " not in line[: value.start()]
            word = operation[1] if operation and is_result else "arg"
            if constant := re.search(r"\.constant[ (](?:(-?\d+)\b(?!\.)|(true|false))", line):
                word = constant[2] or f"c{constant[1].replace('-', 'm')}"
        word = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", word).strip("_").upper()
        return word if word[:1].isalpha() else f"V{word}"

    def _literal(self, text: str, before: str = "") -> str:
        """`text`, with what filecheck, lit or the file's language would act on made inert."""
        brace_at_end = r"|\{$" if before.startswith("{") else ""
        active = (
            rf"\{{\{{+|\[\[+{brace_at_end}|\\$|[^ -~\t]"
            rf"|{_KEYWORDS}|(?<![A-Za-z_-])(?:{self.reserved})|expected(?=-[a-z])"
        )
        return re.sub(active, _escape, text)


def _escape(match: re.Match[str]) -> str:
    text = match[0]
    if not text.isprintable():
        return "{{.+}}"
    if not text.isascii():
        return text
    if text[0].isalpha():
        return f"{{{{[{text[0]}]}}}}{text[1:]}"
    return "{{" + "".join(f"\\{character}" for character in text) + "}}"
