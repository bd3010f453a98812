"""The order among the `par.task`s of one parent, which follows from their declared ranges alone.

A set of tasks is an integer with a bit for each. Every set here holds all that precede its members.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

_T = TypeVar("_T")


class Span(NamedTuple):
    buffer: Hashable
    writes: bool
    start: int
    stop: int


class _Stretches:
    """A buffer, cut wherever a span has begun or ended."""

    def __init__(self) -> None:
        self.starts = [0]
        self.writers = [0]
        self.users = [0]

    def awaited(self, span: Span) -> int:
        first, last = (bisect_right(self.starts, at) for at in (span.start, span.stop - 1))
        found = 0
        for tasks in (self.users if span.writes else self.writers)[first - 1 : last]:
            found |= tasks
        return found

    def add(self, span: Span, tasks: int) -> None:
        part = slice(self._cut(span.start), self._cut(span.stop))
        if span.writes:
            self.starts[part], self.writers[part], self.users[part] = [span.start], [tasks], [tasks]
        else:
            self.users[part] = [users | tasks for users in self.users[part]]

    def _cut(self, at: int) -> int:
        after = bisect_right(self.starts, at)
        if self.starts[after - 1] == at:
            return after - 1
        self.starts.insert(after, at)
        for column in (self.writers, self.users):
            column.insert(after, column[after - 1])
        return after


class Graph(Generic[_T]):
    def __init__(self) -> None:
        self.tasks: list[_T] = []
        self._buffers: dict[Hashable, _Stretches] = defaultdict(_Stretches)
        self._waited = 0
        """Those that the parent has waited for."""
        self._before = 0
        """Those that precede the running code."""

    @property
    def is_finished(self) -> bool:
        return self._waited.bit_count() == len(self.tasks)

    def precedes(self, number: int) -> bool:
        return bool(self._before >> number & 1)

    def start(self, task: _T, spans: Iterable[Span]) -> int:
        """It gives the task's number."""
        number, declared = len(self.tasks), [span for span in spans if span.start < span.stop]
        self.tasks.append(task)
        for span in declared:
            self._before |= self._buffers[span.buffer].awaited(span)
        tasks = self._before | 1 << number
        for span in declared:
            self._buffers[span.buffer].add(span, tasks)
        return number

    def end(self) -> None:
        self._before = self._waited

    def wait(self, span: Span) -> None:
        if span.start < span.stop and span.buffer in self._buffers:
            self._before = self._waited = self._waited | self._buffers[span.buffer].awaited(span)
