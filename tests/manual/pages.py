"""The pages of the manual, and the parts of Markdown that the tests look at."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).parents[2]

_FENCED = re.compile(r"(?ms)^```(?P<info>[^\n]*)\n(?P<text>.*?)^```$")
_INFO = re.compile(r'(?P<language>\w*)(?: title="(?P<file>[^"]+)"| (?P<role>.+))?')


@dataclass(frozen=True)
class Block:
    """A fenced block. Its info string is a language, then `title="FILE"` or a role, if any."""

    place: str
    text: str
    language: str
    file: str | None
    role: str | None

    def exchanges(self):
        """Each command of a `console` block with its output, or of an `sh` block with None."""
        if self.language == "sh":
            return [(line, None) for line in self.text.replace("\\\n", "").splitlines()]
        if self.language == "console":
            before, *parts = re.split(r"(?m)^\$ ", self.text)
            assert not before, f"{self.place}: a session starts with a prompt"
            return [tuple(part.split("\n", 1)) for part in parts]
        return []


@dataclass(frozen=True)
class Page:
    name: str
    """Its path from the root."""

    def __str__(self):
        return self.name

    @property
    def path(self):
        return ROOT / self.name

    @cached_property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    @cached_property
    def prose(self):
        return _FENCED.sub("", self.text)

    @cached_property
    def blocks(self):
        def block(match):
            line = self.text.count("\n", 0, match.start()) + 1
            info = _INFO.fullmatch(match["info"])
            return Block(f"{self}:{line}", match["text"], **info.groupdict())

        return [block(match) for match in _FENCED.finditer(self.text)]

    @property
    def commands(self):
        return [typed for block in self.blocks for typed, _ in block.exchanges()]

    @property
    def anchors(self):
        headings = re.findall(r"(?m)^#+ (.*)", self.prose)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    def rows(self, heading, title):
        """The cells of the tables under this heading whose first column has this title."""
        (section,) = re.findall(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", self.prose)
        tables = re.findall(rf"(?m)^\| {title} \|.*\n.*\n((?:\|.*\n)+)", section)
        assert tables, f"{self} has no table of '{title}' under '{heading}'"
        return [re.split(r"(?<!\\)\|", row)[1:-1] for row in "".join(tables).splitlines()]


def spans(text):
    """What stands between backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


PAGES = [
    Page(str(path.relative_to(ROOT)))
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md")
    for path in sorted(ROOT.glob(pattern))
]
"""Those that are written, rather than generated."""
