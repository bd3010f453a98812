"""The conditions under which the compiler runs: deep recursion, no collector, one job at a time."""

import contextvars
import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from gpuopt.support.errors import CompileError
from gpuopt.support.forks import Work, await_before_fork, require_whole_process
from gpuopt.support.room import require_room
from gpuopt.support.stack import run_on_large_stack, stop_if_abandoned

_P = ParamSpec("_P")
_T = TypeVar("_T")

_FRAMES = 100_000
_ROOM_TO_START = 128 << 20
"""Importing the compiler fails in all sorts of ways if memory runs out."""

ONE_TRIAL_AT_A_TIME = await_before_fork(Work.TRIAL, threading.RLock())
"""Checking passes and autotuning each take the standard output of the whole process."""
_compiling = await_before_fork(Work.COMPILATION, threading.RLock())
"""Held while the collector, a setting of the whole process, is ours."""
_on_large_stack = contextvars.ContextVar("on_large_stack", default=False)


def on_large_stack(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Run `function` in a thread that can recurse deeply, one such call at a time."""

    @wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        def job() -> _T:
            _on_large_stack.set(True)
            with _compiling, _collector_paused():
                stop_if_abandoned()
                require_room(_ROOM_TO_START)
                return function(*args, **kwargs)

        if _on_large_stack.get():
            return function(*args, **kwargs)
        require_whole_process()
        try:
            return run_on_large_stack(job, _FRAMES)
        except MemoryError as error:
            reason = str(error) or "out of memory"
        gc.collect()  # Only here has the traceback let go of the IR.
        raise CompileError(f"cannot compile: {reason}")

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
