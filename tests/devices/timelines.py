"""Reads a timeline, and checks what a viewer relies on."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple


class Slice(NamedTuple):
    process: str
    track: str
    name: str
    cat: str
    start: int
    end: int
    args: dict


def read(path):
    """The slices in order of time, which is in nanoseconds."""
    events = json.loads(Path(path).read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    slices, open_ends = [], defaultdict(list)
    for event in (e for e in events if e["ph"] == "X"):
        start, track = round(event["ts"] * 1000), (event["pid"], event["tid"])
        end, ends = start + round(event["dur"] * 1000), open_ends[track]
        while ends and ends[-1] <= start:
            ends.pop()
        assert 0 <= start <= end and (not ends or end <= ends[-1]), event
        ends.append(end)
        where = names[event["pid"], 0], names[track]
        slices.append(Slice(*where, event["name"], event["cat"], start, end, event["args"]))
    return slices


def of(category, slices):
    return [each for each in slices if each.cat == category]
