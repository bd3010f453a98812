"""`printf`. Expected texts come from Python's `%`, or are spelt as C defines them."""

import io
from contextlib import redirect_stdout

import numpy as np
import pytest

import gpuopt
from gpuopt.frontends.opencl import printing

CALLS = {
    r'"plain 100%%"': "plain 100%",
    r'"%d|%5i|%-5d|%+d|%05d|% d|%.4d", n, n, n, -n, n, -n, n':
        "-42|  -42|-42  |+42|-0042| 42|-0042",
    r'"%u %x %#X %#o", n, n, 255, 8': "4294967254 ffffffd6 0XFF 010",
    r'"%hhd %hhu %hd %hx", 300, n, 70000, n': "44 214 4464 ffd6",
    r'"%ld %lu %lx", n * 10000000000L, (ulong)n, 1L << 40':
        f"-420000000000 {2**64 - 42} {1 << 40:x}",
    r'"%d %zu %d %d", get_local_size(0), sizeof(float3), (uchar)n, n < 0': "1 16 214 1",
    r'"%f %.2f %10.3e %G %-8g|%a", x, x, x, x * 1e-9f, x, x':
        "1.500000 1.50  1.500e+00 1.5E-09 1.5     |0x1.8p+0",
    r'"%.17lg %f %F", x / 15.0, x / 0, -x / 0': "0.10000000000000001 inf -INF",
    r'"%.0f", x * 1e308': f"{1.5e308:.0f}",
    r'"%c%c%3c", 104, 147 + n, 33': "hi  !",
    r'"%s|%6s|%-6s|%.2s|%s", "größe", "ab", "ab", "abc", "5%d"': "größe|    ab|ab    |ab|5%d",
    r'"%s %-4s|", n < 0 ? "yes" : "no", n > 0 ? "abc" : n < 0 ? "ab" : ""': "yes ab  |",
    r'"\xc3\xa9 %s\0 %d", "a\0b"': "é a",
    r'"%v4f", (float4)(x, 2, 3, 4)': "1.500000,2.000000,3.000000,4.000000",
    r'"%4.1v2hlf %v3lg", (float2)x, (double3)(1, 2, x)': " 1.5, 1.5 1,2,1.5",
    r'"%#v4hhx %v2hd %v2hlu", (uchar4)(n, 1, 2, 3), (short2)n, (uint2)7':
        "0xd6,0x1,0x2,0x3 -42,-42 7,7",
    r'"%d", 1, n++': "1",
    r'"%d %d", n, printf("")': "-41 0",
}  # fmt: skip


@pytest.mark.thorough
def test_conversions(device, printed):
    body = "".join(f'printf({call}); printf("\\n");\n' for call in CALLS)
    program = gpuopt.compile(
        f"kernel void test(int n, float x) {{{body}}}", "opencl", device=device
    )
    lines = printed(lambda: program["test"](-42, 1.5, global_size=(1,), local_size=(1,)))
    assert lines == list(CALLS.values())


TALKERS = r"""void say(int item, int turn) { printf("item %d, turn %d\n", item, turn); }
kernel void test(global int *turns) {
    int i = get_global_id(0);
    for (int k = 0; k < turns[i]; k++) say(i, k);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (turns[i]) say(i, turns[i]++);
}"""


def test_each_call_stays_whole_and_each_item_in_order(device, printed):
    kernel = gpuopt.compile(TALKERS, "opencl", device=device)["test"]
    for most in (4, 1):
        turns = np.arange(320, dtype=np.int32) % most
        expected = [f"item {i}, turn {k}" for i, n in enumerate(turns) if n for k in range(n + 1)]
        lines = printed(lambda t=turns: kernel(t, global_size=(320,), local_size=(64,)))
        assert sorted(lines, key=lambda line: int(line[5:].partition(",")[0])) == expected
        assert turns.sum() == len(expected)


@pytest.mark.parametrize("capacity", [30, 31])
def test_a_full_log_prints_what_it_holds_and_then_faults(device, capacity, monkeypatch):
    monkeypatch.setattr(printing, "CAPACITY", capacity)
    kernel = gpuopt.compile(f"{TALKERS} // {capacity}", "opencl", device=device)["test"]
    for calls in (10, 11):
        with redirect_stdout(io.StringIO()) as output:
            try:
                kernel(np.array([calls - 1], np.int32), global_size=(1,), local_size=(1,))
            except gpuopt.RunError as error:
                print(error)
        lines = output.getvalue().splitlines()
        assert lines[:10] == [f"item 0, turn {k}" for k in range(10)]
        assert (len(lines) > 10 and ":1:32: error: printf's log is full" in lines[10]) == (
            calls > 10
        )
