"""What C leaves undefined: here it has one meaning on every device, or is a fault at its line."""

import re

import numpy as np
import pytest

import gpuopt

FAULTS = [
    ("a[8] = 1;", "index 8 is out of range for 'a', of length 8"),
    ("a[0] = (a + 2)[-3 * one];", "index -1 is out of range for 'a', of length 8"),
    ("a[0] = a[(uint)-one];", "index 4294967295 is out of range for 'a'"),
    ("a[0] = ((global int4 *)a)[2 * one].y;", "index 9 is out of range for 'a', of length 8"),
    ("a[0] = vload4(0, a + 5 * one).x;", "4 elements from index 5 are out of range for 'a'"),
    ("a[0] = ((global char *)a)[32 * one];", "index 8 is out of range for 'a', of length 8"),
    ("pairs[2 * one].first = 1;", "index 2 is out of range for 'pairs', of length 2"),
    ("pairs->rest[3 * one] = 1;", "index 3 is out of range for 'rest', of length 3"),
    ("given[5 * one] = 1;", "index 5 is out of range for 'given', of length 5"),
    ("tile[0][3 * one] = 1;", "index 3 is out of range for a row of 'tile', of length 3"),
    ("(&tile[0][0])[6 * one] = 1;", "index 6 is out of range for 'tile', of length 6"),
    ("own[2 * one] = 1;", "index 2 is out of range for 'own', of length 2"),
    ("(&scalar)[one] = 1;", "index 1 is out of range for 'scalar', of length 1"),
    ("a[0] = table[3 * one];", "index 3 is out of range for 'table', of length 3"),
    ("(one ? own : &scalar)[2] = 1;", "index 2 is out of range for 'own'"),
    ("*(one ? 0 : a) = 1;", "this pointer is null"),
    ("*(global int *)(4L * one) = 1;", "this pointer is null, or points to no array"),
    ("*(global int *)((global char *)a + one) = 1;", "a pointer to 'int' must be aligned to 4"),
    ("*(int *)&fixed = 1;", "'fixed' is a constant, and cannot be written"),
    ("a[0] = 1 / (one - 1);", "division by zero"),
    ("a[0] = ((uint2)1 % (uint2)(1, one - 1)).y;", "division by zero"),
    ("a[0] = unsure(one);", "'unsure' ended without a result"),
    ("for (uint i = one; i >= 0; i--) a[0]++;", "this loop never ends, as 'i' wraps round"),
]
HEAD = """typedef struct { int first, rest[3]; } Pair;
constant int table[] = {1, 2, 3};
int unsure(int x) { if (x > 1) return x; }
kernel void test(int which, int one, global int *a, global Pair *pairs, local int *given) {
    local int tile[2][3];
    int own[2], scalar;
    const int fixed = 1;
"""


def test_each_fault_names_its_line_and_its_array(device):
    lines = [f"if (which == {number}) {{ {text} }}\n" for number, (text, _) in enumerate(FAULTS)]
    kernel = gpuopt.compile(f"{HEAD}{''.join(lines)}}}", language="opencl", device=device)["test"]
    a, pairs = np.zeros((2, 8), np.int32)
    for number, (_, message) in enumerate(FAULTS):
        line = HEAD.count("\n") + 1 + number
        with pytest.raises(gpuopt.RunError, match=rf":{line}:\d+: error: {re.escape(message)}"):
            kernel(number, 1, a, pairs, 5, global_size=(1,), local_size=(1,))


def test_arithmetic_wraps_and_saturates_alike_when_folded_and_when_run(device):
    expected = {
        "INT_MIN / -{}": -(2**31),
        "INT_MIN % -{}": 0,
        "INT_MAX + {}": -(2**31),
        "1 << 33 * {}": 2,
        "(int)(1e20f * {})": 2**31 - 1,
        "(char)(-300.0 * {})": -128,
        "(uint)(-1.0f * {})": 0,
        "(ulong)(1e30 * {}) >> 1": 2**63 - 1,
        "(int)(NAN * {})": 0,
        "kept({})": 1,
        "turns(INT_MAX - 1, 3 * {})": 2,
    }
    values = [text.format(one) for one in ("1", "one") for text in expected]
    stores = "".join(f"out[{number}] = {value};" for number, value in enumerate(values))
    source = f"""
    int turns(int i, int step) {{ int n = 0; for (i -= step; i > 0; i += step) n++; return n; }}
    int kept(register int x) {{ int *const p = (int[]){{7}}; *p = x; return *p; }}
    kernel void test(int one, global long *out) {{ {stores} }}"""
    out = np.zeros(len(values), np.int64)
    gpuopt.compile(source, language="opencl", device=device)["test"](1, out, global_size=(1,))
    assert out.tolist() == [*expected.values()] * 2
