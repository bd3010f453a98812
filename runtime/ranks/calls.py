"""A function that all ranks call together, each with its own block of every array."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.device_array import Shape
from gpuopt.runtime.devices import Device
from gpuopt.runtime.filling import bytes_on_host
from gpuopt.runtime.function import Function
from gpuopt.support.errors import InputError, RunError
from gpuopt.support.signature import Parameter, which_are_blocks, which_are_text

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks


class DistributedFunction(Function):
    """If a call fails on one rank, it raises the same error on all."""

    def __init__(self, local: Function, ranks: Ranks, identity: str) -> None:
        """The `identity` is equal for functions that go through the same collectives."""
        super().__init__(local.signature, local.device, _Agreement(local, ranks, identity))
        self._ranks = ranks

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        with self._ranks.together():
            return super().__call__(*args, **kwargs)


class _Role(NamedTuple):
    """Of a leaf."""

    name: str
    is_block: bool
    is_text: bool
    written: bool


class _Agreement:
    """The entry, between tests that the ranks' arguments, and their results, fit together."""

    def __init__(self, local: Function, ranks: Ranks, identity: str) -> None:
        self._local, self._ranks, self._identity = local, ranks, identity
        self._parameters = _roles(local.signature.parameters)
        self._results = _roles(local.signature.returned())

    def call(self, leaves: Leaves, destination: int, /) -> tuple[Any, ...]:
        device = self._local.device
        facts = list(map(partial(_summary, device), self._parameters, leaves))
        identities, everyones = zip(*self._ranks.all_gather((self._identity, facts)), strict=True)
        if (other := _first_unlike(identities)) is not None:
            raise InputError(f"ranks 0 and {other} have called different programs or functions")
        columns = zip(*everyones, strict=True)
        fitted = list(map(partial(_fitted, device), self._parameters, leaves, columns))
        try:
            parts = self._with_copies(self._local.run(fitted, destination), fitted)
        finally:
            self._ranks.keep_if_lost(fitted, self._local)
        facts = [part[1] if isinstance(part, tuple) else part for part in parts]
        columns = zip(*self._ranks.all_gather(facts), strict=True)
        return tuple(map(_settled, self._results, parts, columns))

    def _with_copies(self, parts: Sequence[Any], fitted: Leaves) -> list[Any]:
        """Text may be a padded copy, so what was written in place has yet to reach the caller."""
        written = [pair for pair in zip(self._parameters, fitted, strict=True) if pair[0].written]
        first = len(parts) - len(written)
        finals = zip(parts[first:], written, strict=True)
        return [*parts[:first], *(p or (x if role.is_text else None) for p, (role, x) in finals)]


def _roles(values: Iterable[Parameter]) -> list[_Role]:
    return [
        _Role(value.name, is_block, is_text, value.written)
        for value in values
        for is_block, is_text in zip(
            which_are_blocks(value.type), which_are_text(value.type), strict=True
        )
    ]


def _summary(device: Device, role: _Role, leaf: Any) -> object:
    """A scalar's bytes, a block's shape, or the digest of a text."""
    if isinstance(leaf, bytes):
        return leaf
    memory, shape = leaf
    return shape if role.is_block else sha256(bytes_on_host(memory, shape, device).data).digest()


def _first_unlike(values: Sequence[object]) -> int | None:
    return next((rank for rank, value in enumerate(values) if value != values[0]), None)


def _fitted(device: Device, role: _Role, leaf: Any, everyones: Sequence[Any]) -> Any:
    """An argument's leaf, with rows of the shape that all ranks use."""
    if not role.is_block:
        if (other := _first_unlike(everyones)) is not None:
            problem = f"differs between ranks 0 and {other}, but only arrays come in blocks"
            raise InputError(f"argument '{role.name}' {problem}")
        return leaf
    memory, shape = leaf
    if role.is_text:
        width = max(other[-1] for other in everyones)
        everyones = [(*other[:-1], width) for other in everyones]
        if spare := width - shape[-1]:
            padding = [*[(0, 0)] * (len(shape) - 1), (0, spare)]
            memory = np.pad(bytes_on_host(memory, shape, device), padding)
    (first, row), *others = _row_shapes(everyones)
    for rank, unlike in others:
        rows = f"shape {row} on rank {first}, but {unlike} on rank {rank}"
        raise InputError(f"argument '{role.name}': its rows have {rows}")
    return memory, (shape[0], *row)


def _settled(role: _Role, part: Any, everyones: Sequence[Any]) -> Any:
    """A result's leaf. Rank 0 has the last word on a scalar, which a race may have left open."""
    if isinstance(part, bytes):
        return everyones[0]
    if not role.is_block or None in everyones:
        return part
    (_, row), *others = _row_shapes(everyones)
    for _, other in others:
        lengths = next(f"{m} and {n}" for m, n in zip(row, other, strict=True) if m != n)
        raise RunError(f"cannot return this array: it is ragged, with rows of length {lengths}")
    return part[0], (part[1][0], *row)


def _row_shapes(shapes: Sequence[Shape]) -> list[tuple[int, Shape]]:
    """The different ones, each with its first rank. What lies inside an empty extent is ignored."""
    found: dict[Shape, tuple[int, Shape]] = {}
    for rank, (count, *row) in enumerate(shapes):
        if count:
            found.setdefault(tuple(row[: row.index(0) + 1] if 0 in row else row), (rank, (*row,)))
    return list(found.values()) or [(0, max(shapes)[1:])]
