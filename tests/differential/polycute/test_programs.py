"""Generated programs print on every device what they do in the interpreter, with no passes."""

import os
import random

import pytest

import gpuopt

from .programs import generate

FUZZ_EXAMPLES = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 0)
SEEDS = {"cpu": range(8), "cuda": range(10, 16), "opencl": range(20, 24)}


@pytest.mark.compiled
def test_program_prints_what_it_does_in_the_interpreter(device, printed):
    for seed in random.sample(range(2**32), FUZZ_EXAMPLES) or SEEDS[device]:
        text = generate(seed)
        expected, found = (
            printed(gpuopt.compile(text, "polycute", device=where)) for where in ("interp", device)
        )
        assert found == expected, f"seed {seed}:{text}"
