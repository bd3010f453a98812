"""What each rank of the suite `ranks` runs. Rank 0 prints the figures as JSON."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import gpuopt

LENGTH, KEYS, ROUNDS, ORDER = 2**22, 4096, 2500, 3072
CALLS = 3

_SCRAMBLE = """rounds :: Int,
    go :: Int -> Int -> Int,
    go k s = if k == 0 then s else go (k - 1) (s * (2 * s + 1) + k),
    scramble = go rounds"""


def _scrambled() -> np.ndarray:
    """Of each key. There are few, so that NumPy can check every element."""
    states = np.arange(KEYS, dtype=np.int32)
    for k in range(ROUNDS, 0, -1):
        states = states * (2 * states + 1) + k
    return states


class Problem(NamedTuple):
    text: str
    expected: Callable[[np.ndarray], Any] | None
    """Of the scrambled keys."""
    is_judged: bool = True


PROBLEMS = {
    "map": Problem(f"let xs :: [Int], {_SCRAMBLE} in map scramble xs", lambda ys: ys),
    "sum over a range": Problem(
        f"let n :: Int, {_SCRAMBLE} in sum [scramble (i `mod` {KEYS}) | i <- [0 .. n - 1]]",
        lambda ys: ys.sum(dtype=np.int32),
    ),
    "map, filter and scan": Problem(
        f"let xs :: [Int], {_SCRAMBLE} in plow (+) (filter (> 0) (map scramble xs))",
        lambda ys: np.cumsum(ys[ys > 0], dtype=np.int32),
    ),
    "histogram": Problem(
        f"let xs :: [Int], {_SCRAMBLE} in histogram 1000 (map ((`mod` 1000) . scramble) xs)",
        lambda ys: np.bincount(ys % 1000, minlength=1000),
    ),
    f"matrix product, {ORDER}^2, with a gather": Problem(
        "let a, b :: [[Float]] in map (\\u -> map (sum . zipWith (*) u) (transpose b)) a",
        None,
        is_judged=False,
    ),
}


def _time(problem: Problem, comm: Any) -> tuple[float, float, int]:
    program = gpuopt.compile(problem.text, "hywar", device="cpu", comm=comm)
    random, keys = np.random.default_rng(0), np.arange(LENGTH, dtype=np.int32) % KEYS
    wholes: list[Any] = [LENGTH if program.signature.parameters[0].name == "n" else keys, ROUNDS]
    if problem.expected is None:
        wholes = list(random.integers(-3, 4, (2, ORDER, ORDER), np.int8).astype(np.float32))
    blocks = [np.array_split(x, comm.size)[comm.rank] if np.ndim(x) else x for x in wholes]
    seconds = []
    for _ in range(CALLS):
        comm.Barrier()
        start = time.perf_counter()
        result = program(*blocks)
        seconds.append(comm.allreduce(time.perf_counter() - start, max))
    if problem.expected is None:  # Freivalds's test, which is exact for such small integers.
        probe = random.integers(1, 100, ORDER).astype(float)
        assert np.array_equal(result @ probe, blocks[0] @ (wholes[1] @ probe))
    else:
        whole = np.concatenate(comm.allgather(result)) if np.ndim(result) else result
        assert np.array_equal(whole, problem.expected(_scrambled()[keys]))
    return median(seconds), min(seconds), CALLS


def _memory(words: list[str], comm: Any) -> tuple[float, float]:
    """The seconds of `gpu-run`, and the peak of its largest rank in MiB."""
    from gpuopt.tools import gpu_run

    sys.argv, start = ["gpu-run", *words], time.perf_counter()
    try:
        gpu_run.main()
    except SystemExit as end:
        if end.code:
            raise
    seconds = time.perf_counter() - start
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return seconds, comm.allreduce(int(kibibytes), max) / 1024


def main() -> None:
    from mpi4py.MPI import COMM_WORLD

    task, *words = sys.argv[1:]
    if task == "memory":
        figures: object = _memory(words, COMM_WORLD)
    else:
        figures = {name: _time(PROBLEMS[name], COMM_WORLD) for name in words}
    if not COMM_WORLD.rank:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
