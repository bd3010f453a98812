"""Storing some of the bits of a float that was just computed."""

import numpy as np

import gpuopt

SOURCE = """
kernel void low(global uint *words, global ushort *halves, global uchar *bytes, double x, float y) {
    words[0] = as_ulong(x + x), halves[0] = as_ulong(x * x), bytes[0] = as_ulong(x + 1);
    halves[1] = as_uint(y + y), bytes[1] = as_uint(y * y);
}
"""


def test_a_narrow_store_keeps_the_low_bits(device):
    x, y = np.float64(7.1), np.float32(3.3)
    words, halves, bytes_ = np.zeros(1, "u4"), np.zeros(2, "u2"), np.zeros(2, "u1")
    gpuopt.compile(SOURCE, "opencl", device=device)(words, halves, bytes_, x, y, global_size=1)

    def low(out, *numbers):
        return [np.frombuffer(number.tobytes(), out.dtype)[0] for number in numbers]

    assert words.tolist() == low(words, x + x)
    assert halves.tolist() == low(halves, x * x, y + y)
    assert bytes_.tolist() == low(bytes_, x + 1, y * y)
