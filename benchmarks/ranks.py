"""The suite for distributed runs: parallel efficiency, and the peak memory of a rank.

Every rank has one thread. `rank_problems` is what the ranks run.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import open_mpi
from case import OURS
from machine import THREADS, Unavailable, describe_processor, require
from rank_problems import PROBLEMS
from report import Row, Table, Verdict
from timing import Invalid, Timing

EFFICIENCY = "Parallel efficiency of single-threaded ranks"
MEMORY = "Peak resident memory of a rank"
LEAST_EFFICIENCY = 0.85
MOST_EXCESS = 1.25
"""Of a rank's memory over its share of one rank's."""

RANKS = [count for count in (1, 2, 4, 8, 16) if count <= THREADS]
_LOG2_SIZE = 27
_SCRIPT = Path(__file__).with_name("rank_problems.py")
_PIPELINE = "let xs :: [Int] in plow (+) (filter even (map (* 3) xs))"
_SETTINGS = {"GPUOPT_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **open_mpi.SETTINGS}


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    require(mpi4py="mpi4py")
    setting = f"{describe_processor()}; one thread a rank"
    if names := [name for name in PROBLEMS if only in name]:
        yield Table(EFFICIENCY, setting, _efficiency(names))
    if only in "memory":
        size = log2_size or _LOG2_SIZE
        with tempfile.TemporaryDirectory() as folder:
            rows = _memory(Path(folder), 2**size)
        yield Table(MEMORY, f"{setting}; 2^{size} int32 from file to file", rows)


def _launch(ranks: int, *words: object) -> Any:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if (mpiexec := shutil.which("mpiexec", path=path)) is None:
        raise Unavailable("it needs mpiexec, as from `pip install mpich`")
    print(f"  {_label(ranks)}: {words[0]}", file=sys.stderr, flush=True)
    command = [mpiexec, "-n", ranks, sys.executable, "-m", "mpi4py", _SCRIPT, *words]
    done = subprocess.run(
        list(map(str, command)), env=os.environ | _SETTINGS, capture_output=True, text=True
    )
    if done.returncode:
        raise Invalid(f"{_label(ranks)} ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def _label(ranks: int) -> str:
    return f"{ranks} rank{'s' * (ranks > 1)}"


def _efficiency(names: list[str]) -> list[Row]:
    try:
        times = {ranks: _launch(ranks, "times", *names) for ranks in RANKS}
    except Invalid as error:
        return [Row(name, {}, [], str(error)) for name in names]
    rows = []
    for name in names:
        timings = {_label(ranks): Timing(*times[ranks][name], None) for ranks in RANKS}
        alone, *others = (timing.seconds for timing in timings.values())
        verdicts = [
            Verdict(share, share >= LEAST_EFFICIENCY if PROBLEMS[name].is_judged else None, text)
            for ranks, seconds in zip(RANKS[1:], others, strict=True)
            for share in [alone / seconds / ranks]
            for text in [f"{share:.0%} at {ranks}"]
        ]
        rows.append(Row(name, timings, verdicts))
    return rows


def _memory(folder: Path, length: int) -> list[Row]:
    xs = np.random.default_rng(0).integers(0, 100, length, dtype=np.int32)
    expected = np.cumsum(3 * xs[xs % 2 == 0], dtype=np.int32)
    program, out = folder / "p.hywar", folder / "out.npy"
    program.write_text(_PIPELINE)
    np.save(folder / "big.npy", xs)
    np.save(folder / "tiny.npy", xs[:64])

    def peak(ranks: int, name: str) -> list[float]:
        words = "--distributed", "--device=cpu", program, f"@{folder / name}", "-o", out
        return _launch(ranks, "memory", *words)

    rows, alone = [], 0.0
    try:
        peak(1, "tiny.npy")  # It fills the cache, so that the compiler's memory does not count.
        for ranks in RANKS:
            (_, idle), (seconds, most) = peak(ranks, "tiny.npy"), peak(ranks, "big.npy")
            if not np.array_equal(np.load(out, mmap_mode="r"), expected):
                raise Invalid(f"the result of {_label(ranks)} is wrong")
            alone = alone or most - idle
            excess = (most - idle) * ranks / alone
            text = f"{most:.0f} MiB, {most - idle:.0f} over idle: {excess:.2f}x its share"
            verdict = Verdict(excess, excess <= MOST_EXCESS, text)
            rows.append(Row(_label(ranks), {OURS: Timing(seconds, seconds, 1, None)}, [verdict]))
    except Invalid as error:
        rows.append(Row("memory", {}, [], str(error)))
    return rows
