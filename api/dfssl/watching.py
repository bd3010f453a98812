"""Notices when something that a program has taken as a constant is no longer what it was."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from types import MethodType
from typing import Any, TypeVar

from gpuopt.files import stamp

_T = TypeVar("_T")


class Watch:
    def __init__(self) -> None:
        self._bindings: list[tuple[Callable[[], object], object]] = []
        self._contents: list[Callable[[], bool]] = []

    def read(self, reader: Callable[[], _T]) -> _T:
        """What it gives, which should from now on be the same object."""
        self._bindings.append((reader, value := reader()))
        return value

    def items(self, container: Iterable[object]) -> None:
        """A list, or a view of a dict, should keep its items."""
        items = list(container)
        self._contents.append(lambda: _are_same(list(container), items))

    def content(self, reader: Callable[[], Any]) -> None:
        """What it gives should stay equal."""
        self._contents.append(partial(lambda old: reader() == old, reader()))

    def file(self, path: str) -> None:
        self.content(partial(stamp, path))

    def holds(self) -> bool:
        for reader, value in self._bindings:
            if (now := reader()) is not value and not _are_alike(now, value):
                return False
        return all(map(operator.call, self._contents))


def _are_alike(new: object, old: object) -> bool:
    """A method or a property gives a new object each time."""
    if type(new) is not type(old):
        return False
    return new == old if isinstance(new, MethodType | int | str) else _is_same_float(new, old)


def _is_same_float(new: object, old: object) -> bool:
    return isinstance(new, float) and isinstance(old, float) and new.hex() == old.hex()


def _are_same(new: list[object], old: list[object]) -> bool:
    return len(new) == len(old) and all(map(operator.is_, new, old))
