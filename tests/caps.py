"""Caps on what a test may take, so that a runaway fails it and spares the machine."""

import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def room(mebibytes):
    """The process may map that much more."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (mebibytes << 20), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)


@contextmanager
def processor_time(seconds):
    """Unlike the wall clock, it does not run faster for a test on a busy machine."""
    usual = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"it has run for {seconds} s"))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
