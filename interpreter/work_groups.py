"""The threads of a work-group, which take turns in a fixed order.

Each runs until it must meet others: its warp at a warp op, or all at a barrier. xDSL's interpreter
recurses, so a thread that can wait needs a stack, and is a thread of Python's. Only one ever runs.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from typing import Any

from xdsl.dialects import gpu
from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.simt import WARP
from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.faults import undefined
from gpuopt.support.stack import Abandoned, start_thread

Point = Sequence[int]

_STACK_BYTES = 8 << 20


def _signal() -> threading.Lock:
    """One side waits by acquiring it, and the other lets it go on by releasing it."""
    lock = threading.Lock()
    lock.acquire()
    return lock


class Thread:
    def __init__(self, group: WorkGroup, number: int, position: Point):
        self.group, self.number, self.position = group, number, position
        self.meeting: Operation | None = None
        self.offer: Any = None
        self.offers: Sequence[Any] = ()
        self.ended = False
        self.turn = _signal()
        self.pause: Callable[[], AbstractContextManager[None]] = nullcontext
        """What it is within while it waits for others."""

    def meet(self, op: Operation, offer: Any = None) -> Sequence[Any]:
        """Wait for the others to reach `op`, and learn what each of them offered."""
        self.meeting, self.offer = op, offer
        with self.pause():
            self.group.turn.release()
            self.turn.acquire()
            if self.group.abandoned:
                raise Abandoned
        return self.offers


class WorkGroup:
    def __init__(self, position: Point, grid: Point, shape: Point, places: Sequence[Point]):
        self.position, self.grid, self.shape = position, grid, shape
        self.threads = [Thread(self, *numbered) for numbered in enumerate(places)]
        self.arrays: dict[Operation, View] = {}
        """Its shared memory, by the op that declares it."""
        self.local_bytes = 0
        """How much more of it the launch asked for."""
        self.turn = _signal()
        self.abandoned = False
        self._errors: list[BaseException] = []

    def run(self, work: Callable[[Thread], None]) -> None:
        """Run `work` on every thread, until all have ended or one has raised."""
        started: list[Thread] = []
        try:
            for thread in self.threads:
                own = threading.Thread(target=copy_context().run, args=(self._live, thread, work))
                start_thread(own, _STACK_BYTES)
                started.append(thread)
            ready = self.threads
            while ready:
                for thread in ready:
                    self._give_turn(thread)
                    if self._errors:
                        raise self._errors[0]
                ready = self._next_meetings()
        finally:
            self.abandoned = True
            for thread in started:
                if not thread.ended:
                    self._give_turn(thread)

    def _live(self, thread: Thread, work: Callable[[Thread], None]) -> None:
        thread.turn.acquire()
        try:
            if not self.abandoned:
                work(thread)
        except BaseException as error:
            self._errors.append(error)
        thread.meeting, thread.ended = None, True
        self.turn.release()

    def _give_turn(self, thread: Thread) -> None:
        thread.turn.release()
        self.turn.acquire()

    def _next_meetings(self) -> list[Thread]:
        """The threads that can now go on, each of which is given the offers of its party."""
        warps = [self.threads[first : first + WARP] for first in range(0, len(self.threads), WARP)]
        parties = [warp for warp in warps if _all_at(warp, barrier=False)]
        living = [thread for thread in self.threads if not thread.ended]
        if _all_at(self.threads, barrier=True):
            parties = [self.threads]
        elif living and all(thread.meeting is living[0].meeting for thread in living):
            parties = [living] if isinstance(living[0].meeting, par.BARRIERS) else parties
        waiting = next((thread.meeting for thread in self.threads if thread.meeting), None)
        if waiting is not None and not parties:
            raise undefined(waiting, "is not reached by all the threads that it waits for")
        for party in parties:
            offers = [thread.offer for thread in party]
            for thread in party:
                thread.offers = offers
        return [thread for party in parties for thread in party]


def _all_at(threads: Sequence[Thread], *, barrier: bool) -> bool:
    op = threads[0].meeting
    is_of_that_kind = op is not None and isinstance(op, (gpu.BarrierOp, *par.BARRIERS)) == barrier
    return is_of_that_kind and all(thread.meeting is op for thread in threads)
