"""Each example, run with the command in its own header."""

import re
import shlex
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def rainfall():
    rain = [float(line) for line in (ROOT / "examples/rainfall.csv").read_text().split()[1:]]
    wet = [mm for mm in rain if mm >= 1]
    spells = [len(list(days)) for dry, days in groupby(rain, lambda mm: mm < 1) if dry]
    return len(wet), round(sum(wet)), max(spells)


def pull(mass):
    squared = np.float32(0.01) + np.float32(1)
    return mass / (squared * np.sqrt(squared))


EXPECTED = {
    "best_trade": 6 - 1,
    "matmul": [[19.0, 22.0], [43.0, 50.0]],
    "nbody": f"[({pull(2)!s}, 0.0, 0.0), ({-pull(1)!s}, 0.0, 0.0)]",
    "primes": [n for n in range(2, 51) if all(n % d for d in range(2, n))],
    "quicksort": sorted([3, 1, 4, 1, 5, 9, 2, 6]),
    "rainfall": rainfall(),
    "smoothing": [4.0, 2.0, 1.0, 2.5],
    "softmax": [[0.5, 0.5], [0.5, 0.5]],
}


@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.hywar")), ids=lambda path: path.stem)
def test_example(command, device, path):
    line = re.search(r"^-- +(gpu-run .*)", path.read_text(), re.MULTILINE)[1]
    words = [word.replace("examples/", f"{ROOT}/examples/") for word in shlex.split(line)]
    assert command(*words, "--device", device).stdout == f"{EXPECTED[path.stem]}\n"
