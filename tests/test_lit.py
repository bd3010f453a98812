"""Runs the lit suite, one folder a test. `lit -v tests/lit/PATH` runs any part of it alone."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent / "lit"
PARTS = sorted(
    path.name
    for path in ROOT.iterdir()
    if path.suffix in (".mlir", ".hywar")
    or (path.is_dir() and path.name not in ("Inputs", "Output", "__pycache__"))
)


@pytest.mark.parametrize("part", PARTS)
def test_lit(part):
    done = subprocess.run(["lit", "-sv", ROOT / part], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
