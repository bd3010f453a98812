"""What the checks cost: the suites run again in another process, ours alone and without them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import report
from case import OURS
from report import Row, Table, Verdict

TITLE = "Checks on and off"
LEFT_OUT = {
    "startup",
    "compile",
    "compile-long",
    "fugl-memory",
    "clop-call",
    "dfssl-tasks",
    "dfssl-cholesky",
    "ranks",
}
"""These time the compiler, the runtime or a library."""


def compare(checked: Mapping[str, Sequence[Table]], options: Sequence[str]) -> Table:
    """`checked` has each suite's tables, and `options` are those with which they were made."""
    suites = [name for name, tables in checked.items() if tables and name not in LEFT_OUT]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        results, script = Path(folder, "results.json"), Path(__file__).with_name("run.py")
        if suites:
            command = [sys.executable, script, *suites, *options, "--json", results]
            subprocess.run(
                command,
                env=os.environ | {"BENCHMARK_UNCHECKED": "1"},
                stdout=subprocess.DEVNULL,
                check=False,
            )
        others = report.read(results) if results.exists() else {}
    for table in (table for suite in suites for table in checked[suite]):
        without = (
            {row.name: row for row in others[table.title].rows} if table.title in others else {}
        )
        rows += [_row(table, row, without.get(row.name)) for row in table.rows if not row.failure]
    return Table(TITLE, "Each case with its checks, and again without", rows)


def _row(table: Table, on: Row, off: Row | None) -> Row:
    name = f"{table.title}: {on.name}"
    if off is None or off.failure:
        return Row(name, {}, [], off.failure if off else "it did not run without checks")
    ratio = on.timings[OURS].seconds / off.timings[OURS].seconds
    timings = {"checked": on.timings[OURS], "unchecked": off.timings[OURS]}
    return Row(name, timings, [Verdict(ratio, None, f"{ratio:.2f}x")])
