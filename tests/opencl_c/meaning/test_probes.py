"""Each program here shows the same values as it does when PoCL compiles it."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt


@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.cl")), ids=lambda p: p.stem)
def test_a_program_means_what_it_does_to_pocl(path, assert_agrees_with_pocl):
    assert_agrees_with_pocl(path.read_text())


def test_the_fourth_component_of_three_is_not_stored(device):
    """PoCL cannot compile this. By the standard, `.hi` of three components is `.z` and nothing."""
    source = """kernel void test(global int4 *v) {
        v[0].xyz.hi = (int2)(-1, -2);
        v[1].zyx.odd = (int2)(-3, -4);
        v[1].xyz.hi.y = -5;
    }"""
    v = np.arange(8, dtype=np.int32)
    gpuopt.compile(source, language="opencl", device=device)(v, global_size=1)
    assert v.tolist() == [0, 1, -1, 3, 4, -3, 6, 7]
