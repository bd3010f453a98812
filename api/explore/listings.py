"""The text of a module from pass to pass, in which a value keeps its name.

xDSL numbers values from the top, so one new op would make every later line differ. Here a value is
named once. If a pass replaces it, or copies the code around it, the new value inherits the name.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation

from gpuopt.explore.alignment import align
from gpuopt.explore.templates import Named, Template, Templates
from gpuopt.targets.line_tables import Origins


class Line(NamedTuple):
    indent: int
    text: str
    origins: Origins


class Listing(NamedTuple):
    lines: Sequence[Line]
    ops: int


class Lister:
    def __init__(self) -> None:
        self._printer = Templates()
        self._templates: list[Template] = []
        self._listing = Listing((), 0)
        self._names: dict[Named, str] = {}
        self._counts: Counter[str] = Counter(bb=1)
        self._given: set[str] = set()

    def listing(self, module: Operation) -> Listing:
        templates = self._printer.of(module)
        if templates != self._templates:
            names = self._names = self._names_for(templates)
            lines = [
                Line(line.indent, line.text.format(*[names[n] for n in line.named]), line.origins)
                for line in templates
            ]
            self._templates = templates
            self._listing = Listing(lines, sum(line.starts_op for line in templates))
        return self._listing

    def _names_for(self, templates: Sequence[Template]) -> dict[Named, str]:
        present = {named: None for line in templates for named in line.named}
        names = {named: name for named, name in self._names.items() if named in present}
        orphans = {named: name for named, name in self._names.items() if named not in present}
        for spelling in (_with_types, _without_types):
            if not orphans or len(names) == len(present):
                break
            for gone, heir in self._counterparts(templates, names, spelling):
                is_apt = heir.name_hint in (None, gone.name_hint)
                if is_apt and gone in orphans and heir not in names:
                    names[heir] = orphans.pop(gone)
        return {named: names.get(named) or self._fresh_name(named) for named in present}

    def _counterparts(
        self, new: Sequence[Template], names: Mapping[Named, str], spelling: Callable[[str], str]
    ) -> list[tuple[Named, Named]]:
        """What stands in the same place of an old and a new line that differ only in values."""
        old, kept = self._templates, set(names.values())
        old_names = {named: name for named, name in self._names.items() if name in kept}

        def keys(lines: Sequence[Template], known: Mapping[Named, str]) -> list[Hashable]:
            return [(spelling(t.text), t.origins, *map(known.get, t.named)) for t in lines]

        pairs = align(keys(old, old_names), keys(new, names))
        return [pair for i, j in pairs for pair in zip(old[i].named, new[j].named, strict=True)]

    def _fresh_name(self, named: Named) -> str:
        stem = named.name_hint or ("bb" if isinstance(named, Block) else "")
        while True:
            count = self._counts[stem]
            self._counts[stem] += 1
            name = f"{stem}{count}" if stem in ("", "bb") else stem + f"_{count}" * (count > 0)
            if name not in self._given:
                self._given.add(name)
                return name


def _with_types(text: str) -> str:
    return text


def _without_types(text: str) -> str:
    return text.partition(":")[0]
