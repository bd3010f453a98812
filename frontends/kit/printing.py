"""How lists and records are shown in every language: `[1, 2]` and `Point(1, 2)`."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from gpuopt.dialects.builder import Builder, Value

Put: TypeAlias = Callable[[str], object]
"""Builds the output of a constant text."""


def show_list(b: Builder, put: Put, length: Value, show_element: Callable[[Value], object]) -> None:
    put("[")
    with b.for_(0, length) as i:
        with b.if_(i > 0):
            put(", ")
        show_element(i)
    put("]")


def show_record(put: Put, name: str, fields: Iterable[Callable[[], object]]) -> None:
    put(f"{name}(")
    for number, show_field in enumerate(fields):
        if number:
            put(", ")
        show_field()
    put(")")
