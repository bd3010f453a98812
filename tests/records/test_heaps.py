"""Counting references, borrowing and removing copies must not change what a program computes."""

import pytest

import gpuopt

from .heaps import Writer

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")


@pytest.mark.thorough
@pytest.mark.parametrize(("seed", "device"), [(0, "cpu"), (1, "cpu"), (2, "cpu"), (3, "opencl")])
def test_a_random_program(seed, device):
    """The interpreter counts nothing in the front end's IR, and notices a use after a release."""
    source = Writer(seed).program()
    expected = gpuopt.compile(source, "polycute", device="interp", entry="Run")(3)
    program = gpuopt.compile(source, "polycute", device=device, entry="Run")
    assert gpuopt.compile(program.ir(after="free-buffers"), "mlir", device="interp")(3) == expected
    assert program(3) == expected
