"""A folder for a build's temporary files, which is removed even if a signal ends the command."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

_ENDINGS = signal.SIGHUP, signal.SIGINT, signal.SIGTERM


@contextmanager
def scratch_folder() -> Iterator[str]:
    owner = os.getpid()

    def end(number: int, frame: object) -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with TemporaryDirectory(prefix="gpuopt-") as folder, ExitStack() as stack:
        for number in _ENDINGS:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, end)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield folder
