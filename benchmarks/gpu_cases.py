"""The GPU's cases. Whatever its type, each input has as many bytes as the int32 one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch
from torch import Tensor

import gpu_checks as checks
import programs
from case import BandwidthShare, Case, Contender, TimeRatio, Workload
from cub_peers import Algorithm, Cub


class Bench:
    def __init__(self, log2_size: int, cub_library: Path) -> None:
        self.size = 1 << log2_size
        self.cub = Cub(cub_library)
        torch.seed()

    def versions(self) -> str:
        return f"CUB {self.cub.version}, CuPy {cupy.__version__}, PyTorch {torch.__version__} eager"

    def random(self, dtype: torch.dtype = torch.int32) -> Tensor:
        """About half of the elements are positive."""
        if dtype == torch.float32:
            # Sums of these are exact in any order, so no tolerance can hide a lost element.
            return torch.randint(-64, 65, (self.size,), dtype=dtype, device="cuda") / 8
        bits = torch.randint(256, (4 * self.size,), dtype=torch.uint8, device="cuda")
        return bits.view(dtype)

    def copy(self, xs: Tensor) -> Contender:
        out = filled_like(xs)
        check = checks.equals(xs)
        return Contender(Algorithm(self.cub, "copy", xs, out), lambda _: check(out), 2 * xs.nbytes)

    def reduce(self, xs: Tensor) -> Contender:
        check = checks.total(xs)
        run = Algorithm(self.cub, "reduce", xs)
        return Contender(run, lambda scalar: check(scalar.view(xs.dtype)[0].item()), xs.nbytes)


def filled_like(xs: Tensor) -> Tensor:
    """Filled, since memory from a pool may hold somebody else's correct result."""
    return torch.full_like(xs, -1)


def _add_cub(workload: Workload, algorithm: Algorithm, result: Callable[[Tensor], Any]) -> None:
    """`result` puts CUB's result together from its scalar, outside the time."""
    check = workload.check
    workload.peers["CUB"] = Contender(algorithm, lambda s: check(result(s)), workload.bytes_moved)


def _add_libraries(
    workload: Workload, with_cupy: Callable[[], Any], with_torch: Callable[[], Any]
) -> None:
    workload.peers["CuPy"] = workload.contender(with_cupy)
    workload.peers["PyTorch"] = workload.contender(with_torch)


def _synchronized(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Callable[[], Any]:
    # CuPy and PyTorch both work on the default stream.
    synchronize = cupy.cuda.Stream.null.synchronize

    def run() -> Any:
        result = function(*args, **kwargs)
        synchronize()
        return result

    return run


def _map(bench: Bench) -> Workload:
    xs = bench.random()
    workload, out = Workload((xs,), checks.tripled(xs), 2 * xs.nbytes), filled_like(xs)
    _add_cub(workload, Algorithm(bench.cub, "map", xs, out), lambda _: out)
    _add_libraries(
        workload,
        _synchronized(
            cupy.multiply, cupy.from_dlpack(xs), 3, out=cupy.from_dlpack(filled_like(xs))
        ),
        _synchronized(torch.mul, xs, 3, out=filled_like(xs)),
    )
    return workload


def _reduce(bench: Bench, dtype: torch.dtype = torch.int32) -> Workload:
    xs = bench.random(dtype)
    workload = Workload((xs,), checks.total(xs), xs.nbytes, {"CUB": bench.reduce(xs)})
    if dtype == torch.int32:
        cs = cupy.from_dlpack(xs)
        _add_libraries(
            workload, lambda: cs.sum(dtype=cs.dtype).item(), lambda: xs.sum(dtype=dtype).item()
        )
    return workload


def _plow(bench: Bench, dtype: torch.dtype = torch.int32) -> Workload:
    xs = bench.random(dtype)
    out = filled_like(xs)
    workload = Workload((xs,), checks.running_total(xs), 2 * xs.nbytes)
    _add_cub(workload, Algorithm(bench.cub, "plow", xs, out), lambda _: out)
    if dtype == torch.int32:
        cs = cupy.from_dlpack(xs)
        _add_libraries(
            workload,
            _synchronized(cupy.cumsum, cs, dtype=cs.dtype),
            _synchronized(torch.cumsum, xs, 0, dtype=dtype, out=filled_like(xs)),
        )
    return workload


def _filter(bench: Bench, dtype: torch.dtype = torch.int32) -> Workload:
    xs = bench.random(dtype)
    out = filled_like(xs)
    kept_bytes = (xs > 0).sum().item() * xs.element_size()
    workload = Workload((xs,), checks.positives(xs), xs.nbytes + kept_bytes)
    algorithm = Algorithm(bench.cub, "filter", xs, out)
    _add_cub(workload, algorithm, lambda count: out[: count.view(torch.int32)[0].item()])
    if dtype == torch.int32:
        cs = cupy.from_dlpack(xs)
        _add_libraries(
            workload, _synchronized(lambda: cs[cs > 0]), _synchronized(lambda: xs[xs > 0])
        )
    return workload


def _min_max(bench: Bench) -> Workload:
    xs = bench.random()
    workload = Workload((xs,), checks.min_max(xs), xs.nbytes)
    algorithm = Algorithm(bench.cub, "min_max", xs)
    _add_cub(workload, algorithm, lambda pair: pair.view(torch.int32)[:2].tolist())
    return workload


def _affine_steps(bench: Bench) -> tuple[Tensor, Tensor]:
    scales, offsets = bench.random().chunk(2)
    # Even scales would multiply to 0 within 32 steps, and so erase all earlier ones.
    return scales | 1, offsets.clone()


def _affine_plow(bench: Bench) -> Workload:
    steps = _affine_steps(bench)
    structs = torch.stack(steps, dim=1)
    out = filled_like(structs)
    workload = Workload((steps,), checks.running_composition(*steps), 2 * structs.nbytes)
    _add_cub(workload, Algorithm(bench.cub, "affine_plow", structs, out), lambda _: out.unbind(1))
    return workload


def _affine_reduce(bench: Bench) -> Workload:
    """It has no peer, because CUB's reduce needs an operator that commutes."""
    steps = _affine_steps(bench)
    return Workload((steps,), checks.composition(*steps), 2 * steps[0].nbytes)


def _misaligned_map(bench: Bench) -> Workload:
    xs = bench.random()
    return Workload((xs,), checks.tripled(xs[1:]), 2 * xs[1:].nbytes, {"copy": bench.copy(xs)})


def _histogram(bench: Bench) -> Workload:
    xs = bench.random() & 255
    out = filled_like(xs[:256])
    workload = Workload((xs,), checks.histogram(xs, 256), xs.nbytes)
    _add_cub(workload, Algorithm(bench.cub, "histogram", xs, out), lambda _: out)
    # Of PyTorch's two, this one need not wait to learn the largest key.
    workload.peers["PyTorch"] = workload.contender(_synchronized(torch.histc, xs, 256, 0, 256))
    return workload


def _within(limit: float | None) -> tuple[TimeRatio]:
    return (TimeRatio(("CUB",), limit),)


def _skeletons(suffix: str, type_: str, dtype: torch.dtype, limit: float | None) -> list[Case]:
    return [
        Case(name + suffix, source % type_, partial(prepare, dtype=dtype), _within(limit))
        for name, source, prepare in (
            ("reduce", programs.REDUCE, _reduce),
            ("plow", programs.PLOW, _plow),
            ("filter", programs.FILTER, _filter),
        )
    ]


INT32_CASES = [
    Case("map", programs.MAP % "Int", _map, _within(1.02)),
    *_skeletons("", "Int", torch.int32, 1.02),
    Case("histogram", programs.HISTOGRAM, _histogram, _within(1.02)),
]


def small_cases(log2_size: int) -> list[Case]:
    target = TimeRatio(("PyTorch",), 1.0)
    return [c._replace(name=f"{c.name}, 2^{log2_size}", targets=(target,)) for c in INT32_CASES]


OTHER_CASES = [
    *_skeletons(" float32", "Float", torch.float32, None),
    *_skeletons(" int64", "Int64", torch.int64, None),
    Case("reduce min-max", programs.MIN_MAX, _min_max, _within(None)),
    Case("plow affine", programs.AFFINE_PLOW, _affine_plow, _within(None)),
    Case("reduce affine", programs.AFFINE_REDUCE, _affine_reduce),
    Case("map misaligned", programs.MISALIGNED_MAP, _misaligned_map, (BandwidthShare(("copy",)),)),
]
