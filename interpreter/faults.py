"""The ways in which a run can end early."""

import os

from xdsl.ir import Operation

from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import RunError

_BYTES_PER_ELEMENT = 40
_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


class Fault(RunError):
    """What the program would report on any device. A `check.guard` contains it."""


def fault(op: Operation, message: str) -> Fault:
    return Fault(message, position_of(op))


def undefined(op: Operation, what: str) -> RunError:
    """For a rule that other devices do not check, and that no checked program breaks."""
    return RunError(f"undefined behaviour: '{op.name}' {what}", position_of(op))


def require_room(op: Operation, length: int, size: int = _BYTES_PER_ELEMENT) -> None:
    """The system would rather kill the process than refuse it a list that grows."""
    if length < 0:
        raise fault(op, "out of memory: the size of an array overflows")
    if length * size > _MEMORY:
        raise fault(op, f"out of memory: cannot allocate {length:,} elements")
