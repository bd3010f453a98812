"""Generated programs give the model's results and faults on every device, and after each stage."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpuopt

from .inputs import TILES, samples
from .oracle import check
from .programs import programs

FUZZ_EXAMPLES = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 0)

# As many programs as each device compiles and runs in well under a minute.
EXAMPLES = {"interp": 120, "cpu": 60, "cuda": 30, "opencl": 8}
STAGE_EXAMPLES = {"cpu": 20, "opencl": 6}
# The interpreter is too slow for the larger tiles.
SMALL_TILES = [tile for tile in TILES if tile <= 256]
STAGES = {
    "cpu": ["optimize", "bufferize", "free-buffers", "par-to-threads", "par-to-loops"],
    "opencl": ["place", "par-to-portable-kernels"],
}

seeds = st.integers(0, 2**32 - 1)


def budget(examples):
    return settings(
        max_examples=FUZZ_EXAMPLES or examples,
        derandomize=not FUZZ_EXAMPLES,
        database=None,
        deadline=None,
        print_blob=True,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )


def build(program, device):
    return gpuopt.compile(program.text, language="hywar", device=device)


def test_program_agrees_with_the_model(device):
    interpreted = device == "interp"

    @budget(EXAMPLES[device])
    @given(programs(), seeds)
    def agrees(program, seed):
        inputs = samples(seed, SMALL_TILES, 1) if interpreted else samples(seed, TILES, 3)
        check(program, build(program, device), inputs, strict=interpreted)

    agrees()


@pytest.mark.parametrize("target", STAGES)
def test_intermediate_ir_agrees_with_the_model(target):
    @budget(STAGE_EXAMPLES[target])
    @given(programs(), st.sampled_from(STAGES[target]), seeds)
    def agrees(program, stage, seed):
        text = build(program, target).ir(after=stage)
        resumed = gpuopt.compile(text, language="mlir", device="interp")
        check(program, resumed, samples(seed, SMALL_TILES, 1))

    agrees()
