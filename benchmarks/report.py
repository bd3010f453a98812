"""Holds timings against their targets, and writes them as Markdown or as data."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import gpuopt
from case import OURS, BandwidthShare, Target, TimeRatio
from timing import Invalid, Timing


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
    try:
        timings = measure()
    except (Invalid, gpuopt.Error) as error:
        return Row(name, {}, [], str(error))
    except Exception:
        return Row(name, {}, [], traceback.format_exc())
    return Row(name, timings, [_judge(target, timings) for target in targets])


def _judge(target: Target, timings: Mapping[str, Timing]) -> Verdict:
    match target:
        case TimeRatio(peers, limit):
            best = min(peers, key=lambda peer: timings[peer].seconds)
            ratio = timings[OURS].seconds / timings[best].seconds
            text = f"{ratio:.3f}x {best}"
            if limit is None:
                return Verdict(ratio, None, text)
            return Verdict(ratio, ratio <= limit, f"{text} (at most {limit:g}x)")
        case BandwidthShare(peers, limit):
            best = max(peers, key=lambda peer: timings[peer].bandwidth)
            share = timings[OURS].bandwidth / timings[best].bandwidth
            text = f"{share:.1%} of {best}'s {timings[best].bandwidth / 1e9:.1f} GB/s"
            if limit is None:
                return Verdict(share, None, text)
            return Verdict(share, share >= limit, f"{text} (at least {limit:.0%})")


def as_markdown(table: Table) -> str:
    names = list(dict.fromkeys(name for row in table.rows for name in row.timings))
    columns: dict[str, Callable[[Row], str]] = {"case": lambda row: row.name}
    for name in names:
        columns[name] = lambda row, name=name: _milliseconds(row.timings.get(name))
    if any(map(_our_bandwidth, table.rows)):
        columns[f"{OURS} GB/s"] = _our_bandwidth
    columns["comparison"] = lambda row: "; ".join(verdict.text for verdict in row.verdicts)
    columns["target"] = _outcome

    cells = [list(columns), *([cell(row) for cell in columns.values()] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells]
    failures = [f"\n{row.name} failed: {row.failure}" for row in table.rows if row.failure]
    heading = f"## {table.title}\n\n{table.setting}. Median milliseconds.\n"
    return "\n".join([heading, *lines, *failures, ""])


def as_data(table: Table) -> dict[str, Any]:
    rows = [
        {
            "name": row.name,
            "timings": {name: timing._asdict() for name, timing in row.timings.items()},
            "verdicts": [verdict._asdict() for verdict in row.verdicts],
            "failure": row.failure,
        }
        for row in table.rows
    ]
    return {"title": table.title, "setting": table.setting, "rows": rows}


def _milliseconds(timing: Timing | None) -> str:
    if timing is None:
        return ""
    milliseconds = timing.seconds * 1e3
    return f"{milliseconds:.3f}" if milliseconds < 10 else f"{milliseconds:.1f}"


def _our_bandwidth(row: Row) -> str:
    ours = row.timings.get(OURS)
    return f"{ours.bandwidth / 1e9:.1f}" if ours and ours.bytes_moved else ""


def _outcome(row: Row) -> str:
    if row.failure:
        return "FAILED"
    judged = [verdict.met for verdict in row.verdicts if verdict.met is not None]
    if not judged:
        return "none"
    return "met" if all(judged) else "MISSED"
