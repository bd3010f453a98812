"""Work that a `fork` waits for, since the child would be left with half of it.

The child has only the thread that forked. Whatever another thread held stays held for ever: its
locks, and those that Python takes for it, as for an import. So a fork takes its turn at each lock
that is registered here. If that takes too long it goes ahead, and the child refuses to compile.
"""

import os
import threading
from enum import IntEnum
from typing import Any

from gpuopt.support.errors import CompileError

_PATIENCE_SECONDS = 30.0


class Work(IntEnum):
    """Each may be a part of those before it."""

    TRIAL = 1
    COMPILATION = 2
    LLVM = 3


_locks: dict[Work, Any] = {}
_forking = threading.local()
_is_torn = False


def await_before_fork(work: Work, lock: "threading.RLock") -> "threading.RLock":
    _locks[work] = lock
    return lock


def require_whole_process() -> None:
    if _is_torn:
        raise CompileError(
            "this process was forked while another thread was compiling; "
            "start processes by 'spawn' instead"
        )


def _take_turns() -> None:
    _forking.held = []
    for work in Work:
        if work in _locks and _locks[work].acquire(timeout=_PATIENCE_SECONDS):
            _forking.held.append(_locks[work])


def _let_go() -> None:
    for lock in _forking.held:
        lock.release()


def _start_child() -> None:
    global _is_torn
    for lock in _locks.values():
        if lock.acquire(blocking=False):
            lock.release()
        else:
            _is_torn = True
            lock._at_fork_reinit()  # Collecting a program takes LLVM's.
    _let_go()


os.register_at_fork(before=_take_turns, after_in_parent=_let_go, after_in_child=_start_child)
