"""Remarks: what the compiler did with a source line, and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from gpuopt.support.source import Position


class Remark(NamedTuple):
    position: Position | None
    message: str

    def __str__(self) -> str:
        return (f"{self.position}: " if self.position else "") + f"remark: {self.message}"


_collector: ContextVar[list[Remark] | None] = ContextVar("remarks", default=None)


@contextmanager
def collect_remarks() -> Iterator[list[Remark]]:
    """Gather the remarks made in the block. At its end they are unique and in source order."""
    remarks: list[Remark] = []
    token = _collector.set(remarks)
    try:
        yield remarks
    finally:
        _collector.reset(token)
        remarks[:] = sorted(dict.fromkeys(remarks), key=lambda r: r.position or ("", 0, 0))


def add_remark(position: Position | None, message: str) -> None:
    if (remarks := _collector.get()) is not None:
        remarks.append(Remark(position, message))
