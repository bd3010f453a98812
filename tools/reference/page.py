"""What the two references share: tables, links, and a list of what the code fails to say."""

import inspect
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from gpuopt.tools.reference import docstrings


@dataclass
class Page:
    folder: Path
    """Where the page goes. Its links are relative to that."""
    tests: Path
    blocks: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def add(self, *blocks: str) -> None:
        self.blocks += filter(None, blocks)

    def describe(self, name: str, text: str) -> None:
        if not text:
            self.gaps.append(f"'{name}' has no docstring")
        self.add(*docstrings.markdown(text))

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Columns that are empty are left out, and so is a table with no rows."""
        columns = [n for n in range(len(heads)) if any(row[n] for row in rows)]
        lines = [
            "| " + " | ".join(row[n].replace("|", "\\|") for n in columns) + " |"
            for row in (heads, ["---"] * len(heads), *rows)
        ]
        self.add("\n".join(lines) if rows else "")

    def origins(self, definition: type | ModuleType, test: Path | None) -> str:
        """Links to the source and to the test, if they lie in the project."""
        files = {"Source": Path(inspect.getfile(definition)), "Test": test}
        links = []
        for kind, file in files.items():
            if file and file.exists() and (path := file.resolve()).is_relative_to(Path.cwd()):
                target = os.path.relpath(path, self.folder.resolve())
                links.append(f"{kind}: [{path.relative_to(Path.cwd())}]({target}).")
        return " ".join(links)

    def test_of(self, folder: str, name: str) -> Path | None:
        """One in `folder` of the suite, or else anywhere in it."""
        found = [*self.tests.glob(f"{folder}/{name}.*"), *sorted(self.tests.rglob(f"{name}.mlir"))]
        return min(found, key=lambda path: (path.parent.name != folder, path), default=None)

    def text(self) -> str:
        return "\n\n".join(self.blocks) + "\n"


def link(name: str, heading: str | None = None) -> str:
    anchor = re.sub(r"[^\w -]", "", (heading or name).lower()).replace(" ", "-")
    return f"[`{name}`](#{anchor})"


def listed(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)
