"""Laying out a record that holds the values of one of several alternatives at a time."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value

_MOST_KEPT_APART = 64
"""A slot with one source is often invariant. But many such slots make the code quadratic."""


class Layout(NamedTuple):
    types: list[Attribute]
    slots: list[list[int]]
    """Where each value of each alternative lies."""

    def pack(self, b: Builder, alternative: int, values: Sequence[Value]) -> list[Value]:
        packed = undefined(b, self.types)
        for slot, value in zip(self.slots[alternative], values, strict=True):
            packed[slot] = value
        return packed


def undefined(b: Builder, types: Sequence[Attribute]) -> list[Value]:
    shared = {type_: b.undefined(type_) for type_ in dict.fromkeys(types)}
    return [shared[type_] for type_ in types]


def lay_out(alternatives: Sequence[Sequence[Attribute]]) -> Layout:
    layout, known = Layout([], []), dict[Hashable, int]()
    apart = sum(map(len, alternatives)) <= _MOST_KEPT_APART
    for types in alternatives:
        if apart:
            known.clear()
        seen = Counter[Attribute]()
        layout.slots.append([])
        for type_ in types:
            seen[type_] += 1
            slot = known.setdefault((type_, seen[type_]), len(layout.types))
            if slot == len(layout.types):
                layout.types.append(type_)
            layout.slots[-1].append(slot)
    return layout
