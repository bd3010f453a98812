"""Loops whose step is only known at the launch, which a device runs in batches."""

import numpy as np
import pytest

import gpuopt

SOURCE = """
kernel void digest(global const uint *x, global uint *out, uint start, uint stop, uint step) {
    uint hash = 0;
    for (uint i = start + get_global_id(0); i < stop; i += step) hash = 31 * hash + x[i & 63];
    out[get_global_id(0)] = hash;
}
"""
WORD = 2**32


@pytest.mark.parametrize(
    ("start", "stop", "step"),
    [(0, 0, 1), (0, 13, 1), (2, 64, 5), (0, 2**31 + 5, 2**30 + 1), (20, 40, WORD - 3)],
)
def test_every_turn_runs_once_and_in_order(device, start, stop, step):
    def digest(i):
        hashed = 0
        while i < stop:
            hashed, i = (31 * hashed + int(x[i & 63])) % WORD, (i + step) % WORD
        return hashed

    x, out = np.arange(64, dtype=np.uint32) ** 3, np.ones(16, np.uint32)
    gpuopt.compile(SOURCE, "opencl", device=device)(x, out, start, stop, step, global_size=16)
    assert out.tolist() == [digest(start + item) for item in range(16)]
