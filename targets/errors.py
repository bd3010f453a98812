"""Placing the errors that a target finds."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.ir import Operation

from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError


@contextmanager
def blaming(op: Operation) -> Iterator[None]:
    """An error in the `with` block that has no position takes the op's."""
    try:
        yield
    except CompileError as error:
        raise CompileError(error.message, error.position or position_of(op)) from None
