"""Puts the figures of a run into the manual, and draws the chart.

In the manual, a table stands between `<!-- TITLE -->` and `<!-- end -->`. Those for which the
results have no figures are left as they are. As a script it takes files of results, as from
several machines.
"""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

import chart
import report
import summary

DOCS = Path(__file__).resolve().parent.parent / "docs"
_BLOCK = re.compile(r"^<!-- (?!end )(.+) -->\n(?s:.*?)^<!-- end -->$", re.MULTILINE)


def publish(tables: Mapping[str, report.Table], folder: Path, docs: Path = DOCS) -> list[Path]:
    """Gives the files written. A chart that lacks a device goes to `folder`, not to the manual."""
    sound = {title: t for title, t in tables.items() if not any(row.failure for row in t.rows)}
    blocks = {title: report.for_manual(table) for title, table in sound.items()}
    blocks |= summary.summaries(sound)

    def renewed(block: re.Match[str]) -> str:
        return (
            f"<!-- {block[1]} -->\n{blocks[block[1]]}<!-- end -->"
            if block[1] in blocks
            else block[0]
        )

    manual = docs / "performance.md"
    written = {manual: _BLOCK.sub(renewed, manual.read_text(encoding="utf-8"))}
    if image := chart.draw(sound):
        written[(docs if chart.is_complete(sound) else folder) / "performance.svg"] = image
    for path, text in written.items():
        path.write_text(text, encoding="utf-8")
    return list(written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", nargs="+", type=Path, help="of two tables alike, the later counts"
    )
    files = parser.parse_args().results
    tables = {title: table for file in files for title, table in report.read(file).items()}
    print(*publish(tables, files[-1].parent), sep="\n")


if __name__ == "__main__":
    main()
