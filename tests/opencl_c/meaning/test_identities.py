"""Pointers from different parameters relate as the arrays that they are given do."""

from itertools import product

import numpy as np
import pytest

import gpuopt
from gpuopt import clop, dfssl
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, i32, i64

RELATE = """
    global const int *either = flag ? a + 1 : b, *kept[] = {a, b};
    found[0] = a == b, found[1] = a + 1 == b, found[2] = either != b, found[3] = kept[0] == kept[1];
    found[4] = a + 2 <= b || b + 2 <= a;
    if (!found[4]) found[5] = b - a, found[6] = a < a + (b - a);
    if (!found[4]) found[7] = (global char *)b - (global char *)a;
"""
AS_INTEGERS = "found[0] = (size_t)a == (size_t)b, found[1] = (size_t)a + 4 == (size_t)b;"
SOURCE = f"""
#define PARAMETERS global const int *a, global int *b, global long *found, int flag
kernel void reads(PARAMETERS) {{ {RELATE} }}
kernel void writes(PARAMETERS) {{ {RELATE} b[0] = 1; }}
kernel void as_integers(PARAMETERS) {{ {AS_INTEGERS} }}
kernel void and_back(PARAMETERS) {{ {AS_INTEGERS} found[2] = *(global int *)((size_t)a + 4); }}
kernel void never_compares(PARAMETERS) {{
    if (((size_t)a | (size_t)b) % 16 || !a || b == 0) return;
    for (global int *p = b; p < b + 2; p++) found[p - b] = *(global int *)((size_t)a + 4);
}}
"""
STARTS = [(1, 1), (1, 2), (2, 1), (0, 3)]


def expected(gap):
    """For a `b` that is so many elements after `a`, or None if it is elsewhere."""
    if gap is None or abs(gap) >= 2:
        return [0, 0, 1, 0, 1, 0, 0, 0]
    return [gap == 0, gap == 1, gap != 1, gap == 0, 0, gap, gap > 0, 4 * gap]


def launched(kernel, a, b):
    kernel(a, b, found := np.zeros(8, np.int64), 1, global_size=1)
    return found.tolist()


@pytest.fixture
def kernels(device):
    return gpuopt.compile(SOURCE, language="opencl", device=device)


def test_a_launch(kernels, device):
    xs, on_device = np.zeros(8, np.int32), gpuopt.to_device(np.zeros(8, np.int32), device)
    for name, (i, j) in product(["reads", "writes"], STARTS):
        assert launched(kernels[name], xs[i : i + 4], xs[j : j + 4]) == expected(j - i)
    for array in xs[::2], on_device, [1, 2], np.zeros(4, np.int8):
        assert launched(kernels["reads"], array, array) == expected(0)
        assert launched(kernels["reads"], array, [1, 2]) == expected(None)
    assert launched(kernels["writes"], xs.view(np.uint32), xs) == expected(0)
    assert launched(kernels["reads"], on_device, gpuopt.to_device(xs, device)) == expected(None)


def test_integers(kernels):
    xs = np.arange(8, dtype=np.int32)
    for i, j in STARTS:
        assert launched(kernels["as_integers"], xs[i:], xs[j:])[:2] == expected(j - i)[:2]
    assert launched(kernels["and_back"], xs, xs.copy())[:3] == [0, 0, 1]
    with pytest.raises(gpuopt.RunError, match="'a' and 'b' share memory") as caught:
        launched(kernels["and_back"], xs, xs)
    assert caught.value.position is not None


def test_only_a_kernel_that_needs_addresses_takes_them():
    signatures = gpuopt.compile(SOURCE, language="opencl", device="interp").signatures
    assert [len(signatures[name].parameters) for name in ("never_compares", "reads")] == [5, 7]


def test_clop(device):
    xs = np.zeros(8, np.int32)
    for (i, j), end in product(STARTS, ["", "b[0] = 1;"]):
        names = {"a": xs[i : i + 4], "b": xs[j : j + 4], "found": np.zeros(8, np.int64), "flag": 1}
        clop.run(f"NDRange(i : 0 .. 1) {{ {RELATE} {end} }}", names, device=device)
        assert names["found"].tolist() == expected(j - i)
    fragment = "NDRange(i : 0 .. b - a) { found[i] = 1; }"
    program = clop.compile(fragment, names | {"found": (found := 0 * xs)}, device=device)
    program()
    assert found.sum() == 3
    assert [p.name for p in program.signature.parameters] == ["b", "a", "found"]


def test_dfssl(device, tmp_path):
    (path := tmp_path / "kernels.cl").write_text(SOURCE)
    reads = Kernel(KernelContainer(str(path)), "reads")(In, In, Out, In)
    writes = Kernel(KernelContainer(str(path)), "writes")(In, InOut, Out, In)

    @dfssl.program
    def relate(xs: Buffer[i32], ys: Buffer[i32], i: i32, j: i32):
        first, second, own = Buffer.alloc(i64, 8), Buffer.alloc(i64, 8), Buffer.alloc(i32, 8)
        reads.using(Range1D(1, 1))(xs + i, ys + j, first, 1)
        writes.using(Range1D(1, 1))(
            own + i, (own if j < 3 else Buffer.alloc(i32, 8)) + j, second, 1
        )
        return first, second

    xs, compiled = np.zeros(8, np.int32), relate.compile(device)
    for i, j in STARTS:
        assert [x.tolist() for x in compiled(xs, xs, i, j)] == [expected(j - i)] * 2
    assert compiled(xs, xs.copy(), 1, 1)[0].tolist() == expected(None)
