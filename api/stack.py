"""Room for the compiler to recurse: parsers, printers and passes follow the nesting of the IR."""

import contextvars
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")

_STACK_BYTES = 512 << 20
"""Address space only: the system commits a page when it is first touched."""
_RECURSION_LIMIT = 100_000

_starting = threading.Lock()
"""Held while the stack size for new threads, a setting of the whole process, is ours."""
_compiling = threading.Lock()
"""Held while the recursion limit and the collector, likewise, are ours."""
_on_large_stack = contextvars.ContextVar("on_large_stack", default=False)


def on_large_stack(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Run `function` in a thread that can recurse deeply, one such call at a time."""

    @wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        if _on_large_stack.get():
            return function(*args, **kwargs)
        return _run_in_thread(lambda: function(*args, **kwargs))

    return wrapper


def _run_in_thread(job: Callable[[], _T]) -> _T:
    results: list[_T] = []
    errors: list[BaseException] = []

    def work() -> None:
        _on_large_stack.set(True)
        try:
            with _compiling, _interpreter_set_for_compiling():
                results.append(job())
        except BaseException as error:
            errors.append(error)

    # A daemon, so that Ctrl-C ends the process without waiting for it.
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    with _starting:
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
def _interpreter_set_for_compiling() -> Iterator[None]:
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    # IR is one large cycle of live objects, which the collector would walk again and again.
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def _forget_other_threads() -> None:
    """The child of a fork has none of the threads that may have held the locks."""
    global _starting, _compiling
    _starting, _compiling = threading.Lock(), threading.Lock()


os.register_at_fork(after_in_child=_forget_other_threads)
