"""Unsigned integers in a signature."""

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.parametrize("bits", [8, 16, 32, 64])


def echo(bits):
    inside, outside = (f"({t}, !fa.array<{t}>)" for t in (f"i{bits}", f"ui{bits}"))
    signature = f'#fn.signature<"echo", ["x", "xs"], {outside} -> {outside}, loc(unknown)>'
    return f"""func.func @echo(%x: i{bits}, %xs: !fa.array<i{bits}>) -> {inside}
        attributes {{fn.signature = {signature}}} {{
        func.return %x, %xs : {inside[1:-1]}
    }}"""


def test_the_whole_range_comes_back(bits, device):
    program, top = gpuopt.compile(echo(bits), "mlir", device=device), 2**bits - 1
    for given in ([0, top], gpuopt.to_device(np.array([0, top], f"uint{bits}"), device)):
        x, xs = program(top, given)
        assert (x, np.asarray(xs).tolist(), xs.dtype) == (top, [0, top], f"uint{bits}")


def test_what_does_not_fit_is_refused(bits):
    program = gpuopt.compile(echo(bits), "mlir", device="cpu")
    for arguments in [(-1, []), (2**bits, []), (0, [-1]), (0, np.array([-1])), (0, [1, 2**bits])]:
        with pytest.raises(gpuopt.InputError, match=f"out of range for uint{bits}"):
            program(*arguments)


@pytest.mark.thorough
def test_literals_files_and_printing(bits, command, tmp_path):
    top = 2**bits - 1
    (tmp_path / "echo.mlir").write_text(echo(bits))
    (tmp_path / "xs.txt").write_text(f"1\n{top}\n")
    (tmp_path / "negative.txt").write_text("1\n-1\n")
    for xs in (f"[1, {top}]", "@xs.txt"):
        assert command("gpu-run", "echo.mlir", top, xs).stdout == f"({top}, [1, {top}])\n"
    for xs in ("[-1]", "@negative.txt"):
        assert "out of range" in command("gpu-run", "echo.mlir", 0, xs, status=1).stderr
