"""Room to recurse: parsers, printers, passes and the interpreter follow a program's nesting."""

import contextvars
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_T = TypeVar("_T")

_STACK_BYTES = 512 << 20
"""Address space only: the system commits a page when it is first touched."""

_settings = threading.Lock()
"""Guards the stack size for new threads and the recursion limit, which the whole process shares."""
_limits: list[int] = []
"""The usual recursion limit, and then those that running jobs have asked for."""


def run_on_large_stack(job: Callable[[], _T], frames: int) -> _T:
    """Run `job` in a thread that can nest this many of Python's frames, and wait for it."""
    results: list[_T] = []
    errors: list[BaseException] = []

    def work() -> None:
        try:
            with _recursion_limit(frames):
                results.append(job())
        except BaseException as error:
            errors.append(error)

    # A daemon, so that Ctrl-C ends the process without waiting for it.
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    with _settings:
        usual_size = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(usual_size)
    thread.join()
    if errors:
        raise errors.pop()
    return results.pop()


@contextmanager
def _recursion_limit(frames: int) -> Iterator[None]:
    with _settings:
        _limits.extend([frames] if _limits else [sys.getrecursionlimit(), frames])
        sys.setrecursionlimit(max(_limits))
    try:
        yield
    finally:
        with _settings:
            del _limits[_limits.index(frames, 1)]
            sys.setrecursionlimit(max(_limits))
            if len(_limits) == 1:
                _limits.clear()


def _forget_other_threads() -> None:
    """The child of a fork has none of the threads that may have held the lock."""
    global _settings
    _settings = threading.Lock()


os.register_at_fork(after_in_child=_forget_other_threads)
