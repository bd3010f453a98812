"""Work-groups in lockstep, for both kinds of processor, and even where that gains nothing."""

from random import Random

import pytest

import gpuopt
from gpuopt.passes.cpu import gains
from gpuopt.passes.llvm import to_llvm

from . import groups


@pytest.mark.thorough
@pytest.mark.seeds(range(2), thorough=range(8))
def test_a_generated_kernel(seed, monkeypatch):
    monkeypatch.setattr(to_llvm, "has_masks", lambda: seed % 3 == 0)
    monkeypatch.setattr(gains, "_LEAST_GAIN", 0)
    kernel = groups.generate(Random(f"lanes {seed}"), size=3)
    print(kernel.text)
    kernel.check(gpuopt.compile(kernel.text, "opencl", device="cpu"))
