"""Immutable arrays that take constant time to change, as long as only the newest one is used.

The newest version holds the list. Each older one holds its successor and how it differs from that
(Baker, 1978), and gets a list of its own if it is ever read again.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any


class Version(Sequence[Any]):
    __slots__ = ("_age", "_items", "_length", "_undo")

    def __init__(self, items: list[Any], age: int = 0):
        self._items, self._length, self._age = items, len(items), age
        self._undo: tuple[Version, int, Any] | None = None

    @staticmethod
    def of(array: Sequence[Any]) -> Version:
        return array if isinstance(array, Version) else Version(list(array))

    def changed(self, position: int, element: Any) -> Version:
        """With the element at `position`, which may be the length."""
        items = self._current()
        if self._age > self._length:  # An old version must not keep an endless chain alive.
            return Version(list(items)).changed(position, element)
        old = items[position : position + 1]
        items[position : position + 1] = [element]
        successor = Version(items, self._age + 1)
        self._undo = successor, position, old
        return successor

    def _current(self) -> list[Any]:
        if self._undo is not None:
            steps, newest = [], self
            while newest._undo is not None:
                newest, position, old = newest._undo
                steps.append((position, old))
            self._items, self._undo, self._age = list(newest._items), None, 0
            for position, old in reversed(steps):
                self._items[position : position + 1] = old
        return self._items

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, position: Any) -> Any:
        return self._current()[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._current()[:])
