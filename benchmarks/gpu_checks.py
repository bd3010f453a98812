"""Checks results on the device, exactly, and in another way than any peer computes them.

Each function takes a program's inputs and gives a predicate on its result.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from case import wrap

Check = Callable[[Any], bool]


def _tensor(array: Any) -> Tensor:
    return array if isinstance(array, Tensor) else torch.from_dlpack(array)


def _same(actual: Tensor, expected: Tensor) -> bool:
    return actual.dtype == expected.dtype and torch.equal(actual, expected)


def equals(expected: Tensor) -> Check:
    return lambda ys: _same(_tensor(ys), expected)


def tripled(xs: Tensor) -> Check:
    return equals(xs + xs + xs)


def total(xs: Tensor) -> Check:
    if xs.is_floating_point():
        expected = xs.sum(dtype=torch.float64).item()
    else:
        expected = wrap(xs.sum(dtype=torch.int64).item(), 8 * xs.element_size())
    return lambda result: result == expected


def total_of_positive_squares(xs: Tensor) -> Check:
    kept = xs[xs > 0].long()
    expected = wrap((kept * kept).sum().item(), 32)
    return lambda result: result == expected


def running_total(xs: Tensor) -> Check:
    def check(result: Any) -> bool:
        ys = _tensor(result)
        return _same(ys[:1], xs[:1]) and _same(ys[1:] - ys[:-1], xs[1:])

    return check


def positives(xs: Tensor) -> Check:
    keep = xs > 0
    count = keep.sum().item()
    places = (keep.cumsum(0) - 1).clamp_(min=0)

    def check(result: Any) -> bool:
        ys = _tensor(result)
        return ys.shape == (count,) and _same(torch.where(keep, ys[places], xs), xs)

    return check


def min_max(xs: Tensor) -> Check:
    expected = xs.min().item(), xs.max().item()
    return lambda result: tuple(result) == expected


def histogram(xs: Tensor, bins: int) -> Check:
    edges = torch.arange(bins + 1, dtype=xs.dtype, device=xs.device)
    return equals(torch.searchsorted(xs.sort().values, edges).diff().int())


def running_composition(scales: Tensor, offsets: Tensor) -> Check:
    def check(result: Any) -> bool:
        ms, cs = map(_tensor, result)
        return (
            ms.shape == cs.shape == scales.shape
            and _same(ms, torch.cat([scales[:1], ms[:-1] * scales[1:]]))
            and _same(cs, torch.cat([offsets[:1], cs[:-1] * scales[1:] + offsets[1:]]))
        )

    return check


def composition(scales: Tensor, offsets: Tensor) -> Check:
    """The length must be a power of two."""
    ms, cs = scales, offsets
    while len(ms) > 1:
        ms, cs = ms[::2] * ms[1::2], cs[::2] * ms[1::2] + cs[1::2]
    expected = ms.item(), cs.item()
    return lambda result: tuple(result) == expected
