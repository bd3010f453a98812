"""Processes for compilations, which are independent and would each hold the interpreter's lock."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from gpuopt.runtime import _native
from gpuopt.support.errors import Error


@contextmanager
def workers(jobs: int) -> Iterator[Executor]:
    """They are forked, so they have the plug-ins that were loaded."""
    count = max(min(jobs, _native.thread_count()), 1)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _follow_parent)
    # The pool may write to a worker that has just been killed.
    usual = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        yield pool
    except BrokenProcessPool:
        raise Error("a process of the compiler was killed, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
        signal.signal(signal.SIGPIPE, usual)


def _follow_parent() -> None:
    """Otherwise a worker would wait for ever for its next job, if the command were killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
