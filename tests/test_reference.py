"""The references of ops and passes, which are generated from the code."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from gpuopt.dialects import ALL_DIALECTS
from gpuopt.passes import ALL_PASSES

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs" / "reference"
GENERATE = sys.executable, "-m", "gpuopt.tools.reference"

PLUGIN = '''
"""Counting."""
from dataclasses import dataclass
from xdsl.dialects.builtin import i32
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def
from xdsl.passes import ModulePass
from xdsl.universe import Universe

@irdl_op_definition
class NextOp(IRDLOperation):
    """The next <number>."""
    name = "count.next"
    number = result_def(i32)

@dataclass(frozen=True)
class Skip(ModulePass):
    """Skip some.

        count.next
    """
    name = "skip"
    by: int = 2
    """How many | few."""

COUNT = Dialect("count", [NextOp])
UNIVERSE = Universe(all_dialects={"count": lambda: COUNT}, all_passes={"skip": lambda: Skip})
'''


@pytest.mark.thorough
def test_the_pages_are_current_and_everything_is_described():
    done = subprocess.run([*GENERATE, "--check"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_nothing_is_left_out():
    headings = re.findall(r"(?m)^### `(.*?)`", "".join(map(Path.read_text, PAGES.glob("*.md"))))
    ops = [op.name for dialect in ALL_DIALECTS.values() for op in dialect().operations]
    assert {*ops, *ALL_PASSES} - set(headings) == set(), "run `make docs`"


@pytest.mark.parametrize("page", ["ops.md", "passes.md"])
def test_every_link_leads_somewhere(page):
    text = (PAGES / page).read_text()
    headings = re.findall(r"(?m)^#+ (.*)", text)
    anchors = ["#" + re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert len(set(anchors)) == len(anchors)
    links = re.findall(r"\]\(((?:#|\.\./)[^)]*)\)", text)
    assert [link for link in links if link not in anchors and not (PAGES / link).is_file()] == []
    assert len(links) > len(headings)


def test_a_plugins_pages(command, install_plugin, tmp_path):
    install_plugin("count", PLUGIN)
    command(*GENERATE, "--plugin", "count", "-o", "pages")
    ops, passes = ((tmp_path / "pages" / name).read_text() for name in ("ops.md", "passes.md"))
    assert "The next \\<number>." in ops
    assert "| `number` | result | `i32` |" in ops
    assert "```mlir\ncount.next\n```" in passes
    assert "| `by` | `2` | How many \\| few. |" in passes

    install_plugin("count", re.sub(r'"""The next.*|\n\n        count.next', "", PLUGIN))
    done = command(*GENERATE, "--plugin", "count", "-o", "pages", "--check", status=1)
    assert "'count.next' has no docstring" in done.stderr
    assert "'skip' shows no IR" in done.stderr
    assert "regenerate it with `python -m gpuopt.tools.reference --plugin count" in done.stderr
    assert (tmp_path / "pages" / "ops.md").read_text() == ops
