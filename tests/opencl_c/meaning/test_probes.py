"""Each program here shows the same values as it does when PoCL compiles it."""

from pathlib import Path

import pytest


@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.cl")), ids=lambda p: p.stem)
def test_a_program_means_what_it_does_to_pocl(path, assert_agrees_with_pocl):
    assert_agrees_with_pocl(path.read_text())
