"""Generated programs print what the model does on every device, and free all that they make."""

import os
import random

import pytest

from .programs import generate
from .running import check

FUZZ_EXAMPLES = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 0)
EXAMPLES = {"interp": 20, "cpu": 4, "cuda": 4, "opencl": 2}
STAGE_EXAMPLES = 4


def seeds(count, first=0):
    if FUZZ_EXAMPLES:
        count, first = FUZZ_EXAMPLES, random.randrange(2**32)
    return range(first, first + count)


def test_program_prints_what_the_model_does(device):
    for seed in seeds(EXAMPLES[device]):
        check(generate(seed), device)


@pytest.mark.parametrize("device", ["opencl"])
def test_no_buffer_is_used_after_its_release(device):
    """The interpreter notices that, and stale copies too, where machine code might get away."""
    for seed in seeds(STAGE_EXAMPLES, first=100):
        check(generate(seed), device, after="free-buffers")
