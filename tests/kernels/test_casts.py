"""Integer casts that follow each other, which a back end may merge."""

from itertools import product

import numpy as np

import gpuopt

UNSIGNED = {"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"}
TYPES = UNSIGNED | {"char": "i1", "short": "i2", "int": "i4", "long": "i8"}
CHAINS = list(product(UNSIGNED, TYPES, TYPES))


def test_each_pair_of_casts_keeps_the_right_bits(device):
    rows = [f"({third})({second})of_{first}" for first, second, third in CHAINS]
    source = f"""kernel void cast(global const ulong *xs, global ulong *out) {{
        size_t i = get_global_id(0), n = get_global_size(0);
        {" ".join(f"{name} of_{name} = ({name})xs[i] * 3u;" for name in UNSIGNED)}
        {" ".join(f"out[{k} * n + i] = {row} ^ 5;" for k, row in enumerate(rows))}
    }}"""
    xs = np.random.default_rng(0).integers(0, 2**64, 32, np.uint64)
    out = np.zeros((len(CHAINS), len(xs)), np.uint64)
    gpuopt.compile(source, "opencl", device=device)(xs, out, global_size=len(xs))

    for chain, got in zip(CHAINS, out, strict=True):
        expected = xs * 3
        for name in chain:
            expected = expected.astype(TYPES[name])
        assert got.tolist() == (expected ^ 5).astype(np.uint64).tolist(), chain
