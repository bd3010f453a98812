"""The conditions under which the compiler runs: deep recursion, no collector, one job at a time."""

import contextvars
import gc
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from gpuopt.support.stack import run_on_large_stack

_P = ParamSpec("_P")
_T = TypeVar("_T")

_FRAMES = 100_000

_compiling = threading.Lock()
"""Held while the collector, a setting of the whole process, is ours."""
_on_large_stack = contextvars.ContextVar("on_large_stack", default=False)


def on_large_stack(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Run `function` in a thread that can recurse deeply, one such call at a time."""

    @wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        def job() -> _T:
            _on_large_stack.set(True)
            with _compiling, _collector_paused():
                return function(*args, **kwargs)

        if _on_large_stack.get():
            return function(*args, **kwargs)
        return run_on_large_stack(job, _FRAMES)

    return wrapper


@contextmanager
def _collector_paused() -> Iterator[None]:
    """IR is one large cycle of live objects, which the collector would walk again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _forget_other_threads() -> None:
    """The child of a fork has none of the threads that may have held the lock."""
    global _compiling
    _compiling = threading.Lock()


os.register_at_fork(after_in_child=_forget_other_threads)
