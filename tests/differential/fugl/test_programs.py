"""Generated programs print what the model does on every device, and free all that they make."""

import os
import random

import pytest

from .programs import generate
from .running import check

FUZZ_EXAMPLES = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 0)
SEEDS = {"interp": range(30), "cpu": range(30, 38), "cuda": range(40, 48), "opencl": range(50, 56)}
STAGE_SEEDS = range(60, 66)


def seeds(usual):
    return random.sample(range(2**32), FUZZ_EXAMPLES) or usual


def test_program_prints_what_the_model_does(device):
    for seed in seeds(SEEDS[device]):
        check(generate(seed), device)


@pytest.mark.parametrize("device", ["opencl"])
def test_no_buffer_is_used_after_its_release(device):
    """The interpreter notices that, and stale copies too, where machine code might get away."""
    for seed in seeds(STAGE_SEEDS):
        check(generate(seed), device, after="free-buffers")
