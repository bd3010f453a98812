"""What `make bench` writes, given a run's figures."""

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
MANUAL = """before
<!-- Primitives on a GPU -->
old
<!-- end -->
<!-- Flat arrays on the CPU -->
kept
<!-- end -->
"""


def test_only_the_measured_tables_are_replaced(command, tmp_path):
    def timing(seconds):
        return {"seconds": seconds, "fastest": seconds, "calls": 1, "bytes_moved": None}

    row = {
        "name": "a < b",
        "timings": {"gpuopt": timing(0.003), "CUB": timing(0.002)},
        "verdicts": [{"figure": 1.5, "met": False, "text": "1.50x CUB"}],
        "failure": None,
    }
    table = {"title": "Primitives on a GPU", "setting": "Some GPU", "rows": [row]}
    (tmp_path / "results.json").write_text(json.dumps({"tables": [table]}))
    shutil.copytree(BENCHMARKS, tmp_path / "benchmarks")
    shutil.copytree(BENCHMARKS.with_name("examples"), tmp_path / "examples")
    (manual := tmp_path / "docs" / "performance.md").parent.mkdir()
    manual.write_text(MANUAL)

    command(sys.executable, "benchmarks/publish.py", "results.json")

    before, after = MANUAL.split("old\n")
    assert manual.read_text().startswith(f"{before}Some GPU.\n")
    assert manual.read_text().endswith(f"| a < b | 3.00 | 2.00 | **1.50x CUB** |\n{after}")
    words = [
        text.strip()
        for text in ElementTree.parse(tmp_path / "performance.svg").getroot().itertext()
    ]
    assert {"a < b", "0.67"} <= set(words)
