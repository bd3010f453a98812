"""Makes many calls and compilations in one process, and checks that it hardly grows with them.

Each row gives the growth after the first fifth of the steps, in which pools and caches fill. The
exit status is 1 if any exceeds its bound.
"""

import argparse
import ctypes
import gc
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpuopt
from gpuopt import clop, dfssl
from gpuopt.clop import fragments
from gpuopt.dfssl import Buffer, i32
from gpuopt.runtime import _native

XS = np.arange(1, 50_001, dtype=np.int32)
SCALING = {
    "hywar": "let xs :: [Int] in map (\\x -> div K x) xs",
    "fugl": "func f([Int] xs -> [Int]) { map(xs, func (Int x) { K / x }) }",
    "polycute": """int 32 [] F(int 32 [] xs) {
        sync for (int 64 i to length(xs)) spawn xs[i] = K / xs[i];
        return xs;
    }""",
}
FRAGMENT = "NDRange(i : 0 .. n) { ys[i] = K / xs[i]; }"
KERNEL = """kernel void f(global const int *xs, global int *ys) {
    ys[get_global_id(0)] = K / xs[get_global_id(0)];
}"""

Step = Callable[[], None]


class Usage(NamedTuple):
    resident_kib: int
    mappings: int
    threads: int
    descriptors: int
    objects: int
    blocks: int


BOUNDS = Usage(resident_kib=8 << 10, mappings=32, threads=0, descriptors=0, objects=2000, blocks=0)


def usage() -> Usage:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Usage(
        pages * os.sysconf("SC_PAGE_SIZE") >> 10,
        Path("/proc/self/maps").read_text().count("\n"),
        len(os.listdir("/proc/self/task")),
        len(os.listdir("/proc/self/fd")),
        len(gc.get_objects()),
        _native.counters()["live_blocks"],
    )


def build(language: str, k: int, device: str) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives `k // xs`."""
    if language in SCALING:
        return gpuopt.compile(SCALING[language].replace("K", str(k)), language, device=device)
    if language == "opencl":
        kernel = gpuopt.compile(KERNEL.replace("K", str(k)), language, device=device)["f"]

    @dfssl.program
    def divide(xs: Buffer[i32]):
        xs.map(lambda x: k // x)

    def run(xs: np.ndarray) -> np.ndarray:
        ys = xs.copy()
        if language == "dfssl":
            divide.compile(device)(ys)
        elif language == "opencl":
            kernel(xs, ys, global_size=len(xs))
        else:
            variables = {"xs": xs, "ys": ys, "n": len(xs)}
            clop.run(FRAGMENT.replace("K", str(k)), variables, device=device)
        return ys

    return run


def verify(function: Callable[[np.ndarray], np.ndarray], k: int, xs: np.ndarray = XS) -> None:
    np.testing.assert_array_equal(function(xs), k // xs)


def cases(device: str, calls: int, compilations: int) -> Iterator[tuple[str, int, Step]]:
    languages = [*SCALING, "opencl", "clop", "dfssl"]
    for language in languages:
        function, sizes = build(language, 99_999, device), cycle([5, 1000, 50_000, 20_000])

        def call(function=function, sizes=sizes) -> None:
            if (size := next(sizes)) > 5:
                return verify(function, 99_999, XS[:size])
            with suppress(gpuopt.RunError):
                function(np.arange(size, dtype=np.int32))
                raise AssertionError("a division by zero has gone unnoticed")
            return None

        yield f"calls of {language}, a quarter of which fault", calls, call
    yield "loads from the cache", calls // 5, lambda: verify(build("hywar", 99_999, device), 99_999)
    numbers, turns = count(100_000), cycle(languages)
    yield (
        "compilations, of each language in turn",
        compilations,
        lambda: verify(build(next(turns), k := next(numbers), device), k),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--calls", type=int, default=10_000, help="of each language")
    parser.add_argument("--compilations", type=int, default=500)
    arguments = parser.parse_args()
    print(f"| on {arguments.device} | steps | {' | '.join(Usage._fields)} |\n{'|---' * 8}|")
    has_grown = False
    for name, steps, step in cases(arguments.device, arguments.calls, arguments.compilations):
        for number in range(steps):
            if number == steps // 5:
                fragments._known.cache_clear()  # It has a bound, which this run is below.
                before = usage()
            step()
        fragments._known.cache_clear()
        growth = [late - early for early, late in zip(before, usage(), strict=True)]
        has_grown |= any(grown > bound for grown, bound in zip(growth, BOUNDS, strict=True))
        print(f"| {name} | {steps:,} | {' | '.join(f'{n:+,}' for n in growth)} |", flush=True)
    return has_grown


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GPUOPT_CACHE_DIR"]:
        sys.exit(int(main()))
