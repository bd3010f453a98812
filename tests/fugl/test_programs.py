"""Each program in `programs/` prints what its `//>` comments say."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def programs_in(folder):
    paths = sorted((PROGRAMS / folder).glob("*.fugl"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@programs_in("host")
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_on_the_host(check_output):
    check_output()


@programs_in("kernels")
def test_with_kernels(check_output):
    check_output()


@pytest.mark.thorough
@programs_in("large")
@pytest.mark.parametrize("device", ["cpu"])
def test_too_large_to_interpret(check_output):
    check_output()
