"""The suite for the time from starting a process to its first result."""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import programs
from case import OURS, Contender, TimeRatio
from machine import THREADS, describe_processor, require
from report import Table, make_row
from timing import Invalid, Schedule, Timing, race

ANSWER = str(sum(x * x for x in range(-500, 500) if x > 0))

WITH_GPUOPT = f"""
import numpy as np
import gpuopt

program = gpuopt.compile({programs.FILTER_MAP_SUM!r}, language="hywar", device="cpu")
print(program(np.arange(-500, 500, dtype=np.int32)))
"""

WITH_NUMBA = """
import numpy as np
from numba import njit, prange

@njit(parallel=True)
def program(xs):
    total = 0
    for i in prange(len(xs)):
        if xs[i] > 0:
            total += xs[i] * xs[i]
    return total

print(program(np.arange(-500, 500, dtype=np.int32)))
"""

IMPORTS = "import numpy, llvmlite.binding; print('imported')"

# Ending the process here keeps the interpreter's shutdown, long for Numba, out of the time.
_EXIT = "\nimport os; os._exit(0)"


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    require(numba="numba")
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            make_row(name, [target], partial(measure, Path(folder)))
            for name, measure, target in CASES
            if only in name
        ]
    setting = f"{describe_processor()}; Python {platform.python_version()}, bytecode compiled"
    yield Table("From process start to first result", setting, rows)


def _cold(folder: Path) -> dict[str, Timing]:
    ours = _process(WITH_GPUOPT, ANSWER, folder, lambda: tempfile.mkdtemp(dir=folder))
    return race({OURS: ours, "Numba": _process(WITH_NUMBA, ANSWER, folder)}, Schedule(rounds=3))


def _cached(folder: Path) -> dict[str, Timing]:
    ours = _process(WITH_GPUOPT, ANSWER, folder)
    return race({OURS: ours, "imports": _process(IMPORTS, "imported", folder)}, Schedule(rounds=11))


def _process(
    script: str, answer: str, folder: Path, cache: Callable[[], str] | None = None
) -> Contender:
    """Its first run, which is not timed, writes the bytecode and fills the cache."""
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "NUMBA_NUM_THREADS": str(THREADS),
    }

    def start() -> str:
        process = subprocess.run(
            [sys.executable, "-u", "-c", script + _EXIT],
            cwd=folder,
            env=environment | {"GPUOPT_CACHE_DIR": cache() if cache else str(folder / "cache")},
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise Invalid(f"a process ended with status {process.returncode}:\n{process.stderr}")
        return process.stdout

    return Contender(start, lambda output: output.strip() == answer)


CASES = [
    ("cold", _cold, TimeRatio(("Numba",), 1.0)),
    ("from the cache", _cached, TimeRatio(("imports",), 1.7)),
]
