"""Pipelines that we fuse into one pass, beside as many calls of CUB as they take."""

import math

import torch
from torch import Tensor

import gpu_checks as checks
import programs
from case import BandwidthShare, Case, Contender, Lead, Workload
from cub_peers import Algorithm
from gpu import UNFUSED
from gpu_cases import Bench, filled_like

_TARGETS = BandwidthShare(("copy", "plain sum"), 0.8), Lead(UNFUSED, 0.85)


def _workload(
    bench: Bench, xs: Tensor, check: checks.Check, moved: int, unfused: Contender
) -> Workload:
    """The ceiling is the higher bandwidth of a copy and a plain sum."""
    ceilings = {"copy": bench.copy(xs), "plain sum": bench.reduce(xs)}
    return Workload((xs,), check, moved, {UNFUSED: unfused, **ceilings})


def _small(bench: Bench) -> Tensor:
    """From -128 to 127, with a mean near 0, so that no total comes near overflowing."""
    return (bench.random() >> 24).clamp_(min=-127)


def _filter_map_sum(bench: Bench) -> Workload:
    xs = bench.random()
    check, kept = checks.total_of_positive_squares(xs), 4 * (xs > 0).sum().item()
    calls = Algorithm(bench.cub, "filter_map_sum", xs, filled_like(xs))
    unfused = Contender(calls, lambda s: check(s.view(torch.int32)[0].item()), xs.nbytes + 2 * kept)
    return _workload(bench, xs, check, xs.nbytes, unfused)


def _map_plow_filter(bench: Bench) -> Workload:
    xs = bench.random()
    sums = (3 * xs.long()).cumsum_(0).int()
    expected, room = sums[sums & 1 == 1], filled_like(xs).repeat(2)
    check, calls = checks.equals(expected), Algorithm(bench.cub, "map_plow_filter", xs, room)
    unfused = Contender(
        calls,
        lambda count: check(room[: count.view(torch.int32)[0].item()]),
        3 * xs.nbytes + expected.nbytes,
    )
    return _workload(bench, xs, check, xs.nbytes + expected.nbytes, unfused)


def _mean_and_variance(bench: Bench) -> Workload:
    xs = _small(bench)
    variance, mean = (value.item() for value in torch.var_mean(xs.double(), correction=0))

    def check(result: tuple[float, float]) -> bool:
        return math.isclose(result[0], mean, abs_tol=1e-12) and math.isclose(result[1], variance)

    def from_sums(sums: Tensor) -> bool:
        total, squares = (value / len(xs) for value in sums.view(torch.float64).tolist())
        return check((total, squares - total * total))

    unfused = Contender(Algorithm(bench.cub, "moments", xs), from_sums, 2 * xs.nbytes)
    return _workload(bench, xs, check, xs.nbytes, unfused)


def _maximum_segment_sum(bench: Bench) -> Workload:
    xs = _small(bench)
    sums = xs.cumsum(0).view(1 << 8, -1)  # PyTorch's cummin is slow on one long row.
    least = sums.cummin(1).values
    before = torch.cat([least.new_zeros(1), least[:-1, -1]]).cummin(0).values
    expected = (sums - torch.minimum(least, before[:, None])).max().item()
    calls = Algorithm(bench.cub, "segment_sum", xs, filled_like(xs))
    unfused = Contender(calls, lambda s: s.view(torch.int32)[0].item() == expected, 3 * xs.nbytes)
    return _workload(bench, xs, lambda best: best == expected, xs.nbytes, unfused)


CASES = [
    Case(name, source, prepare, _TARGETS, launches=1)
    for name, source, prepare in (
        ("filter-map-sum", programs.FILTER_MAP_SUM, _filter_map_sum),
        ("map-plow-filter", programs.MAP_PLOW_FILTER, _map_plow_filter),
        ("mean and variance", programs.MEAN_AND_VARIANCE, _mean_and_variance),
        ("maximum segment sum", programs.MAXIMUM_SEGMENT_SUM, _maximum_segment_sum),
    )
]
