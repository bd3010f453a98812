"""Holds timings against their targets, and writes them as Markdown or as data."""

import json
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gpuopt
from case import OURS, BandwidthShare, Lead, SpeedShare, Target, TimeRatio
from timing import UNCHECKED, Invalid, Timing


class Verdict(NamedTuple):
    figure: float
    met: bool | None
    """None where the figure is only for information."""
    text: str


class Row(NamedTuple):
    name: str
    timings: Mapping[str, Timing]
    verdicts: list[Verdict]
    failure: str | None = None


class Table(NamedTuple):
    title: str
    setting: str
    rows: list[Row]


def make_row(
    name: str, targets: Iterable[Target], measure: Callable[[], Mapping[str, Timing]]
) -> Row:
    """A failure goes into the row, so that it does not cost the other rows their figures."""
    print(f"  {name}", file=sys.stderr, flush=True)
    try:
        timings = measure()
    except (Invalid, gpuopt.Error) as error:
        return Row(name, {}, [], str(error))
    except Exception:
        return Row(name, {}, [], traceback.format_exc())
    return Row(name, timings, [] if UNCHECKED else [_judge(t, timings) for t in targets])


def _judge(target: Target, timings: Mapping[str, Timing]) -> Verdict:
    ours = timings[OURS]
    match target:
        case TimeRatio(peers, limit):
            best = min(peers, key=lambda peer: timings[peer].seconds)
            ratio = ours.seconds / timings[best].seconds
            return Verdict(ratio, None if limit is None else ratio <= limit, f"{ratio:.2f}x {best}")
        case BandwidthShare(peers, limit):
            best = max(peers, key=lambda peer: timings[peer].bandwidth)
            share, of = ours.bandwidth / timings[best].bandwidth, f"the {best}'s bandwidth"
        case SpeedShare(peer, limit):
            share, of = timings[peer].seconds / ours.seconds, peer
        case Lead(peer, limit):
            share = ours.bandwidth / timings[peer].bandwidth
            of = f"the {timings[peer].bytes_moved / ours.bytes_moved:.2f}x gain in bytes"
    return Verdict(share, None if limit is None else share >= limit, f"{share:.0%} of {of}")


def for_manual(table: Table) -> str:
    """A figure that misses its target is bold."""
    names = list(dict.fromkeys(name for row in table.rows for name in row.timings))
    has_texts = any(verdict.text for row in table.rows for verdict in row.verdicts)

    def cells(row: Row) -> list[str]:
        texts = [f"**{v.text or 'missed'}**" if v.met is False else v.text for v in row.verdicts]
        times = [_milliseconds(row.timings.get(name)) for name in names]
        return [row.name, *times, "FAILED" if row.failure else ", ".join(texts)]

    head = ["case", *names, "comparison" * has_texts], ["---", *["--:"] * len(names), "---"]
    lines = (f"| {' | '.join(line)} |\n" for line in (*head, *map(cells, table.rows)))
    return f"{table.setting}.\n\n{''.join(lines)}"


def as_markdown(table: Table) -> str:
    failures = "".join(f"\n{row.name} failed: {row.failure}\n" for row in table.rows if row.failure)
    return f"## {table.title}\n\n{for_manual(table)}{failures}"


def write(path: Path, tables: Iterable[Table], left_out: Mapping[str, str]) -> None:
    figures = {"tables": list(map(_as_data, tables)), "left_out": left_out}
    path.write_text(json.dumps(figures, indent=2) + "\n")


def read(path: Path) -> dict[str, Table]:
    """By their titles."""

    def row(name: str, timings: dict[str, Any], verdicts: list[Any], failure: str | None) -> Row:
        times = {contender: Timing(**fields) for contender, fields in timings.items()}
        return Row(name, times, [Verdict(**fields) for fields in verdicts], failure)

    return {
        data["title"]: Table(data["title"], data["setting"], [row(**r) for r in data["rows"]])
        for data in json.loads(path.read_text())["tables"]
    }


def _as_data(table: Table) -> dict[str, Any]:
    rows = [
        {
            "name": row.name,
            "timings": {name: each._asdict() for name, each in row.timings.items()},
            "verdicts": [verdict._asdict() for verdict in row.verdicts],
            "failure": row.failure,
        }
        for row in table.rows
    ]
    return {"title": table.title, "setting": table.setting, "rows": rows}


def _milliseconds(taken: Timing | None) -> str:
    if taken is None:
        return ""
    milliseconds = taken.seconds * 1e3
    return f"{milliseconds:.0f}" if milliseconds >= 99.95 else f"{milliseconds:#.3g}"
