"""A new op, type, attribute or pass must come with its lit test."""

import re
from pathlib import Path

import pytest

from gpuopt.dialects import ALL_DIALECTS
from gpuopt.passes import ALL_PASSES

ROOT = Path(__file__).parent / "lit"


@pytest.mark.parametrize("name", ALL_DIALECTS)
def test_all_of_a_dialect_makes_the_round_trip(name):
    text, dialect = (ROOT / "dialects" / f"{name}.mlir").read_text(), ALL_DIALECTS[name]()
    checked = "\n".join(line for line in text.splitlines() if line.startswith("// CHECK"))
    ops = re.findall(r" (\w+\.\w+)", checked)
    attributes = [".".join(parts) for parts in re.findall(r"[!#](\w+)[.<](\w+)", checked)]
    assert [op.name for op in dialect.operations if op.name not in ops] == []
    assert [a.name for a in dialect.attributes if a.name not in attributes] == []


def test_every_pass_has_a_file():
    assert set(ALL_PASSES) - {path.stem for path in (ROOT / "passes").iterdir()} == set()
