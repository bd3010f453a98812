"""The collectives, and how a failure on one rank reaches all.

Every collective starts with a *meeting*, at which each rank says what it has come for. One that has
failed comes to the next meeting, whichever that is, and says so. Then all share the error and raise
it, with no message left on its way, so the communicator stays usable. If the others are slow to
come, it sends them an alarm, which stops their work as Ctrl-C would.

A rank that is interrupted while it waits cannot leave the collective, so it fails at the next one.
If that takes too long it gives up, and the communicator is *lost*: MPI can neither cancel what is
under way nor be finalised beside it. So that memory is kept, and the process aborts when it ends.
"""

from __future__ import annotations

import operator
import os
import pickle
import struct
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum, auto
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.run import set_abort_status

from gpuopt.support.errors import DeviceError, Error, RunError

T = TypeVar("T")
Messages: TypeAlias = Sequence[tuple[int, memoryview]]
"""Each with the other rank. Those between two ranks are matched in order."""

LONGEST_MESSAGE = 1 << 30
"""In bytes. MPI counts in an `int`, so more goes in pieces."""

_NOTE = struct.Struct("<BQ247s")
"""What a rank has come for, and how many bytes it brings, which are here too if they fit."""
_DATA, _ALARM = range(2)
_EAGER_SECONDS, _LONGEST_NAP = 0.001, 0.002
_GRACE_SECONDS = 1.0
"""Before an alarm. Meanwhile the others can print what precedes the fault."""
_PATIENCE_SECONDS = 5.0

_kept_for_good: list[object] = []


class _Purpose(IntEnum):
    FAILURE = auto()
    END = auto()
    VALUES = auto()
    SCALARS = auto()
    TRADE = auto()
    SUM = auto()


class _Elsewhere(BaseException):
    """Another rank has failed, as a meeting has shown."""


class _Alarmed(BaseException):
    """Another rank has failed, and is waiting at the next meeting."""


class Ranks:
    """The processes of a communicator. Collectives belong inside `together`."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()
        """A duplicate, so that the caller's own messages never meet ours."""
        self.own, self.count = comm.rank, comm.size
        self.give_up: Callable[[Error], None] | None = None
        """Called on one failed rank, if the others do not even heed its alarm."""
        self._lock = threading.RLock()
        self._is_together = False
        self.is_lost = False
        """It is set during each wait, and stays so if that is abandoned. The C core reads it."""
        self._pending: object = None
        """What MPI is still reading or writing."""
        self._interruption: BaseException | None = None
        self._alarms: list[MPI.Request] = []
        weakref.finalize(self, self.comm.free).atexit = False

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the block fails on any rank, it raises on all. An inner one is part of the outer."""
        with self._lock:
            if self._is_together:
                yield
                return
            require_usable_mpi()
            if self.is_lost:
                raise RunError("an earlier call on this communicator was interrupted")
            self._is_together = True
            try:
                yield
                self._meet(_Purpose.END)
            except BaseException as cause:
                if self.is_lost:
                    raise
                shared = self._share_failure(cause)
                if isinstance(cause, Error | _Elsewhere | _Alarmed):
                    raise shared from None
                raise
            finally:
                self._is_together = False
                self.keep_if_lost(self._pending)
                interruption, self._interruption = self._interruption, None
                if interruption:
                    raise interruption from None

    def keep_if_lost(self, *owners: object) -> None:
        """They hold memory that the last collective may have been given."""
        if self.is_lost:
            _kept_for_good.extend(owners)
            set_abort_status(1)

    def all_gather(self, value: T) -> list[T]:
        return list(map(pickle.loads, self._meet(_Purpose.VALUES, pickle.dumps(value))))

    def all_to_all(self, values: dict[int, T]) -> dict[int, T]:
        """Send a value to each of some ranks. It gives those that have come, by their senders."""
        sent = {rank: pickle.dumps(value) for rank, value in values.items() if rank != self.own}
        sizes = self.all_gather({rank: len(data) for rank, data in sent.items()})
        rooms = {rank: bytearray(to[self.own]) for rank, to in enumerate(sizes) if self.own in to}
        self.trade(*([(r, memoryview(data)) for r, data in side.items()] for side in (sent, rooms)))
        received = {rank: pickle.loads(data) for rank, data in rooms.items()}
        return received | ({self.own: values[self.own]} if self.own in values else {})

    # The C core calls the next four.

    def gather_into(self, mine: bytes, everyones: memoryview) -> None:
        parts = self._meet(_Purpose.SCALARS, mine)
        _require_in_step(set(map(len, parts)))
        everyones[:] = b"".join(parts)

    def trade(self, sent: Messages, received: Messages) -> None:
        self._meet(_Purpose.TRADE)
        self._move(sent, received)

    def add_up(self, memory: memoryview, size: int) -> None:
        integers = np.frombuffer(memory, f"u{size}")
        # A copy can outlive the call. Some MPI libraries saturate sums of narrower types.
        wide = integers.astype(f"u{max(size, 4)}")
        _require_in_step(set(self._meet(_Purpose.SUM, str(len(memory)).encode())))
        for piece in _pieces(wide.data.cast("B") if wide.size else memory):
            sums = np.frombuffer(piece, wide.dtype)
            self._wait([partial(self.comm.Iallreduce, MPI.IN_PLACE, sums, MPI.SUM)], sums)
        integers[:] = wide

    def heed_alarm(self) -> None:
        if self._interruption:
            raise self._interruption
        if self.comm.Iprobe(tag=_ALARM):
            raise _Alarmed

    def _meet(self, purpose: _Purpose, data: bytes = b"") -> list[bytes]:
        """Every rank's data."""
        if self._interruption:
            raise self._interruption
        notes = self._post(purpose, data)
        if any(said == _Purpose.FAILURE for said, _, _ in notes):
            raise _Elsewhere
        _require_in_step({said for said, _, _ in notes})
        return self._complete(notes, data)

    def _post(
        self, purpose: _Purpose, data: bytes, error: Error | None = None
    ) -> list[tuple[int, int, bytes]]:
        def waiting(seconds: float) -> None:
            # After the last meeting, an alarm would reach the next call.
            is_urgent = (error or self._interruption) and purpose is not _Purpose.END
            if is_urgent and not self._alarms and seconds > _GRACE_SECONDS:
                self._alarms = [self.comm.Isend(b"", rank, _ALARM) for rank in range(self.count)]
            if error and self.give_up and seconds > _PATIENCE_SECONDS and self._is_first_to_alarm():
                self.give_up(error)
            _nap(seconds)

        mine, notes = _NOTE.pack(purpose, len(data), data), bytearray(_NOTE.size * self.count)
        start = partial(self.comm.Iallgather, [mine, MPI.BYTE], [notes, MPI.BYTE])
        self._wait([start], (mine, notes), waiting)
        return list(_NOTE.iter_unpack(notes))

    def _complete(self, notes: list[tuple[int, int, bytes]], data: bytes) -> list[bytes]:
        """What did not fit in the notes follows them."""
        rooms = {r: bytearray(size) for r, (_, size, head) in enumerate(notes) if size > len(head)}
        if rooms:
            sent = [(rank, memoryview(data)) for rank in range(self.count) if self.own in rooms]
            self._move(sent, [(rank, memoryview(room)) for rank, room in rooms.items()])
        return [bytes(rooms.get(r, head[:size])) for r, (_, size, head) in enumerate(notes)]

    def _move(self, sent: Messages, received: Messages) -> None:
        starts = [
            partial(start, [piece, MPI.BYTE], rank, _DATA)
            for start, messages in ((self.comm.Irecv, received), (self.comm.Isend, sent))
            for rank, memory in messages
            for piece in _pieces(memory)
        ]
        self._wait(starts, (sent, received))

    def _wait(
        self,
        starts: Sequence[Callable[[], MPI.Request]],
        memory: object,
        waiting: Callable[[float], None] = lambda seconds: os.sched_yield(),
    ) -> None:
        """MPI's own wait would spin on a core that another rank may need, deaf to signals."""
        requests: list[MPI.Request] = []
        started = map(operator.call, starts)

        def poll() -> None:
            requests.extend(started)  # No Python runs in this, so Ctrl-C cannot lose a request.
            start = time.monotonic()
            while not MPI.Request.Testall(requests):
                waiting(seconds := time.monotonic() - start)
                if self._interruption and seconds > _PATIENCE_SECONDS:
                    raise self._interruption

        self._pending, self.is_lost = (requests, memory), True
        try:
            poll()
        except BaseException as interruption:
            if self._interruption or isinstance(interruption, MPI.Exception):
                raise
            self._interruption = interruption
            poll()
        self._pending, self.is_lost = None, False

    def _share_failure(self, cause: BaseException) -> Error:
        """The error of the first rank that has one."""
        if isinstance(cause, KeyboardInterrupt):
            self._interruption = cause
        own = None if isinstance(cause, _Elsewhere | _Alarmed) else _as_error(cause, self.own)
        if not isinstance(cause, _Elsewhere):
            self._post(_Purpose.FAILURE, b"", own)
        if self._interruption and not own:
            own = _as_error(self._interruption, self.own)
        alarms, self._alarms = self._alarms, []
        report = pickle.dumps((own, bool(alarms)))
        everyones = self._complete(self._post(_Purpose.END, report), report)
        reports: list[tuple[Error | None, bool]] = list(map(pickle.loads, everyones))
        heard = (rank for rank, (_, has_alarmed) in enumerate(reports) if has_alarmed)
        self._wait([partial(self.comm.Irecv, bytearray(), rank, _ALARM) for rank in heard], None)
        MPI.Request.Waitall(alarms)  # All are receiving them by now.
        rank, error = next((rank, error) for rank, (error, _) in enumerate(reports) if error)
        is_everywhere = all(str(other) == str(error) for other, _ in reports)
        if not (is_everywhere or isinstance(error, RunError)):
            error.message += f" (on rank {rank})"
        return error

    def _is_first_to_alarm(self) -> bool:
        return not any(self.comm.Iprobe(rank, _ALARM) for rank in range(self.own))


def require_usable_mpi() -> None:
    """MPI would abort the process, or corrupt its own state."""
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise DeviceError("MPI has not been initialised, or has been finalised")
    if MPI.Query_thread() < MPI.THREAD_SERIALIZED and not MPI.Is_thread_main():
        advice = "call from that one, or set mpi4py.rc.thread_level to 'multiple'"
        raise DeviceError(f"MPI serves only the thread that has initialised it; {advice}")


def _nap(waited: float) -> None:
    if waited < _EAGER_SECONDS:
        os.sched_yield()
    else:
        time.sleep(min(waited / 64, _LONGEST_NAP))


def _pieces(memory: memoryview) -> list[memoryview]:
    starts = range(0, len(memory), LONGEST_MESSAGE)
    return [memory[start : start + LONGEST_MESSAGE] for start in starts]


def _require_in_step(different: set[T]) -> None:
    if len(different) > 1:
        raise RunError("the ranks are out of step: they have come to different collectives")


def _as_error(cause: BaseException, rank: int) -> Error:
    if isinstance(cause, Error):
        return cause
    what = "out of memory" if isinstance(cause, MemoryError) else str(cause) or repr(cause)
    return RunError(f"rank {rank} has failed: {what}")
