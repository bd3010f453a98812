"""A long program is not made one function, over which LLVM would take more than linear time."""

import pytest

import gpuopt

LINK = "int 32 f{0}(int 32 n) {{ int 32 k = f{1}(n); {2} return k; }}\n"


@pytest.mark.thorough
def test_a_long_chain_of_calls_is_cut():
    steps = " ".join(f"k = k * {m} + n;" for m in range(3, 43, 2))
    links = "".join(LINK.format(n, n - 1, steps) for n in range(1, 61))
    text = f"int 32 f0(int 32 n) {{ return n; }}\n{links}"
    program, expected = gpuopt.compile(text, "polycute", device="cpu", entry="f60"), 5
    for factor in [*range(3, 43, 2)] * 60:
        expected = expected * factor + 5
    assert int(program(5)) % 2**32 == expected % 2**32
    assert 0 < program.ir(after="optimize").count("llvmx.out_of_line") < 10
