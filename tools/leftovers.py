"""Temporary files and folders, which are removed even if a signal ends the command."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

_ENDINGS = signal.SIGHUP, signal.SIGINT, signal.SIGTERM

_owners: dict[str, int] = {}
"""For each path, the process that is to remove it."""


@contextmanager
def removed_on_signal(path: str) -> Iterator[None]:
    """Outside the main thread, it needs that to be within `handling_signals`."""
    _owners[path] = os.getpid()
    try:
        with handling_signals():
            yield
    finally:
        del _owners[path]


@contextmanager
def scratch_folder() -> Iterator[str]:
    with TemporaryDirectory(prefix="gpuopt-") as folder, removed_on_signal(folder):
        yield folder


@contextmanager
def handling_signals() -> Iterator[None]:
    """Python's handlers wait for native code, so the main thread must not stay long in any."""
    with ExitStack() as stack:
        for number in _ENDINGS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _end)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _end(number: int, frame: object) -> None:
    for path in [path for path, owner in _owners.items() if owner == os.getpid()]:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            os.unlink(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
