"""The difference between two listings, which is all that the page stores of the second."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from gpuopt.explore.alignment import align
from gpuopt.explore.listings import Line

Kind = Literal["keep", "restate", "remove", "add"]
"""A restated line has the same text, and another indentation or origin. It is no change."""


class Edit(NamedTuple):
    kind: Kind
    lines: Sequence[Line]


def edits_between(old: Sequence[Line], new: Sequence[Line]) -> list[Edit]:
    if old is new:
        return [Edit("keep", new)]
    runs = groupby(_fates(old, new), key=lambda fate: fate[0])
    return [Edit(kind, [line for _, line in run]) for kind, run in runs]


def _fates(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[Kind, Line]]:
    pairs = align([line.text for line in old], [line.text for line in new])
    next_old = next_new = 0
    for i, j in [*pairs, (len(old), len(new))]:
        for line in old[next_old:i]:
            yield "remove", line
        for line in new[next_new:j]:
            yield "add", line
        if j < len(new):
            yield "keep" if old[i] == new[j] else "restate", new[j]
        next_old, next_new = i + 1, j + 1
