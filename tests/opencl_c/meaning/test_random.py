"""Random programs agree with PoCL. `GPUOPT_FUZZ_EXAMPLES` says how many are tried."""

import os

import pytest

from .generator import Generator


@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUOPT_FUZZ_EXAMPLES", "1"))))
def test_a_random_program(seed, assert_agrees_with_pocl):
    assert_agrees_with_pocl(Generator(seed).program())
