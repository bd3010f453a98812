"""One bar for each case: how many times as fast as its peer we are."""

from collections.abc import Iterator, Mapping
from html import escape
from math import log2

import cpu
import gpu
import nested_gpu
from case import OURS
from report import Table

_GROUPS = {
    gpu.FLAT: ("CUB",),
    gpu.FUSED: (gpu.UNFUSED,),
    nested_gpu.NESTED: (nested_gpu.COMPILED, nested_gpu.EAGER),
    nested_gpu.TILED: (nested_gpu.CUBLAS, nested_gpu.CUDA),
    cpu.FLAT: ("gcc", "Numba"),
    cpu.NESTED: ("gcc", "Numba", "OpenBLAS"),
}
"""A bar is against the fastest of these."""
_COLUMN, _AXIS, _OCTAVE, _LINE = 440, 250, 44, 16
_LEAST, _MOST = -1, 3
"""The ends of the axis, as powers of two. A longer bar stops there, and its label tells."""


def is_complete(tables: Mapping[str, Table]) -> bool:
    return all(title in tables for title in _GROUPS)


def draw(tables: Mapping[str, Table]) -> str | None:
    """An SVG image with a column for each device, or None if there is nothing to show."""
    columns = [
        [t for t in titles if t in tables] for titles in (list(_GROUPS)[:4], list(_GROUPS)[4:])
    ]
    drawn = [list(_column([tables[title] for title in titles])) for titles in columns if titles]
    if not drawn:
        return None
    width, height = _COLUMN * len(drawn), _LINE * (max(map(len, drawn)) + 3)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="11" fill="#222" role="img">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(8, "gpuopt's speed over the fastest peer's, on a log scale", 'y="20" font-size="14"'),
    ]
    for number, column in enumerate(drawn):
        places = (f"{number * _COLUMN},{_LINE * (k + 3)}" for k in range(len(column)))
        lines += [
            f'<g transform="translate({at})">{c}</g>' for at, c in zip(places, column, strict=True)
        ]
    return "\n".join([*lines, "</svg>\n"])


def _column(tables: list[Table]) -> Iterator[str]:
    yield _text(8, tables[0].setting.partition(";")[0], 'font-style="italic"')
    for table in tables:
        peers = _GROUPS[table.title]
        yield _text(8, f"{table.title}, beside {' or '.join(peers)}", 'font-weight="bold"')
        for row in (row for row in table.rows if not row.failure):
            best = min(row.timings[peer].seconds for peer in peers if peer in row.timings)
            yield _bar(row.name, best / row.timings[OURS].seconds)


def _bar(name: str, gain: float) -> str:
    length = _OCTAVE * min(max(log2(gain), _LEAST), _MOST)
    colour = "#2b6cb0" if gain >= 1 else "#c05621"
    return (
        _text(_AXIS + _OCTAVE * _LEAST - 4, name, 'text-anchor="end"')
        + f'<rect x="{_AXIS + min(length, 0):.1f}" y="-10" width="{abs(length):.1f}" height="12" '
        + f'fill="{colour}"/><path d="M{_AXIS} -12v{_LINE}" stroke="#222"/>'
        + _text(_AXIS + max(length, 0) + 4, f"{gain:.2f}")
    )


def _text(x: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" {style}>{escape(words)}</text>'
