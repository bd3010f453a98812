"""Where the commands start. Each imports for a while, during which Ctrl-C must work too."""

import signal
import sys
from importlib import import_module


def end_on_signals() -> None:
    """Python's handlers would wait for native code to return, and then print a traceback."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def _start(module: str) -> None:
    end_on_signals()
    try:
        command = import_module(f"gpuopt.tools.{module}")
    except (ImportError, MemoryError, OSError) as error:
        reason = str(error).strip().rpartition("\n")[2] or "out of memory"
        sys.exit(f"error: cannot start: {reason}")
    command.main()


def gpu_build() -> None:
    _start("gpu_build")


def gpu_opt() -> None:
    _start("gpu_opt")


def gpu_run() -> None:
    _start("gpu_run")


def gpu_update_checks() -> None:
    _start("update_checks.command")
