"""Which items of two sequences correspond, in close to linear time.

This is patience diff: items that occur once on each side are matched first, as many of them as keep
their order, and the gaps between them are then aligned in the same way.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

Pair = tuple[int, int]

_MOST_ROUNDS = 8
"""Each round costs n log n, and contrived input would take n of them."""


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The indices of equal items, increasing on both sides."""
    pairs: list[Pair] = []

    def match(start: Pair, end: Pair, rounds: int) -> None:
        (i, j), (m, n) = start, end
        while i < m and j < n and old[i] == new[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        while i < m and j < n and old[m - 1] == new[n - 1]:
            m, n = m - 1, n - 1
        if rounds and i < m and j < n:
            anchors = _longest_run(_candidates(_indices(old, i, m), _indices(new, j, n)))
            for after, before in pairwise([(i - 1, j - 1), *anchors, (m, n)] if anchors else []):
                match((after[0] + 1, after[1] + 1), before, rounds - 1)
                if before != (m, n):
                    pairs.append(before)
        pairs.extend(zip(range(m, end[0]), range(n, end[1]), strict=True))

    match((0, 0), (len(old), len(new)), _MOST_ROUNDS)
    return pairs


def _indices(items: Sequence[Hashable], start: int, stop: int) -> dict[Hashable, list[int]]:
    indices = defaultdict(list)
    for index in range(start, stop):
        indices[items[index]].append(index)
    return indices


def _candidates(old: dict[Hashable, list[int]], new: dict[Hashable, list[int]]) -> list[Pair]:
    """The items that are unique on both sides, or if none is, all in their order of occurrence."""
    common = [(indices, new[item]) for item, indices in old.items() if item in new]
    unique = [(left, right) for left, right in common if len(left) == len(right) == 1]
    return sorted(pair for sides in unique or common for pair in zip(*sides, strict=False))


def _longest_run(pairs: Sequence[Pair]) -> list[Pair]:
    """The most of the sorted pairs whose second indices increase too."""
    ends: list[Pair] = []  # Of the best run of each length.
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = []
    last = ends[-1] if ends else None
    while last is not None:
        run.append(last)
        last = previous[last]
    return run[::-1]
