"""Room to recurse: parsers, printers, passes and the interpreter follow a program's nesting."""

import contextvars
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from gpuopt.support.room import has_room

_T = TypeVar("_T")

_LARGEST_STACK, _SMALLEST_STACK = 512 << 20, 32 << 20
"""Address space only: the system commits a page when it is first touched."""

_settings = threading.Lock()
"""Guards the stack size for new threads and the recursion limit, which the whole process shares."""
_limits: dict[int | None, int] = {}
"""The recursion limit that each thread with a job has asked for, and for None the usual one."""
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)


class Abandoned(BaseException):
    """Whoever was waiting for the job has gone, as after Ctrl-C."""


def run_on_large_stack(job: Callable[[], _T], frames: int) -> _T:
    """Run `job` in a thread that can nest this many of Python's frames, and wait for it.

    Where memory is rationed, it can nest fewer. If there is no thread, that is a `MemoryError`.
    """
    results: list[_T] = []
    errors: list[BaseException] = []
    size, abandoned = _affordable_stack(), threading.Event()

    def work() -> None:
        try:
            _abandoned.set(abandoned)
            with _recursion_limit(frames * size // _LARGEST_STACK):
                results.append(job())
        except BaseException as error:
            errors.append(error)

    # A daemon, so that Ctrl-C ends the process without waiting for it.
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    try:
        start_thread(thread, size)
        thread.join()
    finally:
        abandoned.set()
    if errors:
        raise errors.pop()
    return results.pop()


def stop_if_abandoned() -> None:
    """A job calls this now and then, since Ctrl-C reaches only the thread that waits for it."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise Abandoned


def start_thread(thread: threading.Thread, size: int) -> None:
    """With a stack of this size. If the system refuses, that is a `MemoryError`."""
    # Python would wait for ever for a thread that has a stack, but no memory for its first frame.
    if not has_room(size + _SMALLEST_STACK):
        raise MemoryError
    with _settings:
        usual_size = threading.stack_size()
        try:
            threading.stack_size(size)
            thread.start()
        except RuntimeError as error:
            raise MemoryError(str(error)) from None
        finally:
            threading.stack_size(usual_size)


def _affordable_stack() -> int:
    size = _LARGEST_STACK
    while size > _SMALLEST_STACK and not has_room(4 * size):
        size //= 2
    return size


@contextmanager
def _recursion_limit(frames: int) -> Iterator[None]:
    with _settings:
        _limits.setdefault(None, sys.getrecursionlimit())
        _limits[threading.get_ident()] = frames
        _apply_limits()
    try:
        yield
    finally:
        with _settings:
            del _limits[threading.get_ident()]
            _apply_limits()


def _apply_limits() -> None:
    if _limits:
        sys.setrecursionlimit(max(_limits.values()))
    if len(_limits) == 1:
        _limits.clear()


def _forget_other_threads() -> None:
    """The child of a fork has none of the threads that may have held the lock, or had jobs."""
    global _settings
    _settings = threading.Lock()
    for thread in _limits.keys() - {None, threading.get_ident()}:
        del _limits[thread]
    _apply_limits()


os.register_at_fork(after_in_child=_forget_other_threads)
