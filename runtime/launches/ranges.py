"""From `global_size`, `local_size` and `global_offset` to the groups that are launched."""

from __future__ import annotations

import operator
import struct
from math import prod
from typing import Any, NamedTuple

from gpuopt.runtime.devices import Device
from gpuopt.support.capabilities import DEEPEST_GROUP
from gpuopt.support.errors import InputError
from gpuopt.support.launches import DIMENSIONS, Range, Slots, Variant

_USUAL_ITEMS = 256
_USUAL_WIDTH = 32
"""Of a group that has rows: a warp of CUDA's, and a few vectors on a CPU."""
_MOST_ON_CUDA = 1024
_MOST_ON_THE_HOST = 4096
_MOST_ITEMS = 2**62

pack_index = struct.Struct("=q").pack


class Groups(NamedTuple):
    leaves: list[bytes]
    variant: Variant
    is_empty: bool


def plan(
    kernel: Range, device: Device, global_size: Any, local_size: Any, global_offset: Any
) -> Groups:
    if global_size is None:
        raise InputError("a kernel needs global_size=, the number of work-items in each dimension")
    limits = _numbers("global_size", global_size, least=0)
    rank, most = len(limits), _most_items(device)
    offsets = [0] * rank
    if global_offset is not None:
        offsets = _numbers("global_offset", global_offset, least=0, rank=rank)
    if max(prod(limits), *limits) > _MOST_ITEMS or max(offsets) > _MOST_ITEMS // 2:
        raise InputError(f"global_size {_shown(limits)} or its offset is too large")

    if local_size is None and not kernel.required_size:
        sizes = _choose(limits, min(most, _USUAL_ITEMS), must_divide=kernel.tells_groups)
        # Sizes that follow the range's own would each need code of their own.
        is_fixed = prod(sizes) == min(most, _USUAL_ITEMS)
    else:
        sizes, is_fixed = _given_sizes(kernel, limits, local_size), True
    if prod(sizes) > most:
        raise InputError(
            f"local_size {_shown(sizes)} makes groups of {prod(sizes)} work-items, "
            f"but {device} takes at most {most}"
        )
    if device.kind == "cuda" and rank == DIMENSIONS and sizes[-1] > DEEPEST_GROUP:
        message = f"local_size {_shown(sizes)} is deeper than the {DEEPEST_GROUP} work-items"
        raise InputError(f"{message} that {device} takes in the third dimension")

    counts = [-(-limit // size) for limit, size in zip(limits, sizes, strict=True)]
    ragged = any(limit % size for limit, size in zip(limits, sizes, strict=True))
    ones, zeros = [1] * (DIMENSIONS - rank), [0] * (DIMENSIONS - rank)
    slots = Slots(counts + ones, sizes + ones, offsets + zeros, limits + ones, rank, int(ragged))
    variant = Variant(rank, tuple(sizes) if is_fixed else (), any(offsets), ragged)
    return Groups(list(map(pack_index, slots.flat())), variant, 0 in limits)


def _most_items(device: Device) -> int:
    if device.capabilities is not None:
        return device.capabilities.threads
    return _MOST_ON_CUDA if device.kind == "cuda" else _MOST_ON_THE_HOST


def _numbers(name: str, given: Any, least: int, rank: int | None = None) -> list[int]:
    try:
        is_one = not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0
        numbers = list(map(operator.index, [given] if is_one else given))
    except TypeError:
        numbers = []
    if not 1 <= len(numbers) <= DIMENSIONS:
        raise InputError(f"{name} is an integer or a tuple of one to three, not {given!r}")
    if min(numbers) < least:
        raise InputError(f"{name} {_shown(numbers)} has a number below {least}")
    if rank not in (None, len(numbers)):
        raise InputError(f"{name} {_shown(numbers)} must have as many dimensions as global_size")
    return numbers


def _given_sizes(kernel: Range, limits: list[int], local_size: Any) -> list[int]:
    rank, required = len(limits), list(kernel.required_size)
    if local_size is None:
        name, sizes = "the kernel's reqd_work_group_size", required[:rank]
    else:
        name, sizes = "local_size", _numbers("local_size", local_size, least=1, rank=rank)
    if required and required != sizes + [1] * (DIMENSIONS - rank):
        given = f"global_size {_shown(limits)}" if local_size is None else f"{name} {_shown(sizes)}"
        raise InputError(f"{given} does not fit reqd_work_group_size{tuple(required)}")
    if any(limit % size for limit, size in zip(limits, sizes, strict=True)):
        raise InputError(f"{name} {_shown(sizes)} does not divide global_size {_shown(limits)}")
    return sizes


def _choose(limits: list[int], room: int, must_divide: bool) -> list[int]:
    """Groups of up to `room` items. Where nothing can tell, the last may reach past the range."""
    sizes: list[int] = []
    for dimension, limit in enumerate(limits):
        later = prod(_power_above(other) for other in limits[dimension + 1 :])
        most = room if sizes else max(min(room, _USUAL_WIDTH), room // later)
        most = min(most, DEEPEST_GROUP) if dimension == DIMENSIONS - 1 else most
        if must_divide:
            sizes.append(next(size for size in range(most, 0, -1) if limit % size == 0))
        else:
            sizes.append(min(most, _power_above(limit)))
        room //= sizes[-1]
    return sizes


def _power_above(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


def _shown(numbers: list[int]) -> str:
    return str(tuple(numbers))
