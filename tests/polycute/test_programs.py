"""Each program in `programs/` prints what its `//>` comments say."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def programs_in(folder):
    paths = sorted((PROGRAMS / folder).glob("*.pc"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@programs_in("small")
def test_program(check_output):
    check_output()


@pytest.mark.thorough
@programs_in("large")
@pytest.mark.compiled
def test_too_large_to_interpret(check_output):
    check_output()
