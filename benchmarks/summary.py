"""The project's targets for speed, each held against the tables that bear on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

import compile_time
import cpu
import gpu
import nested_gpu
import unchecked
from matrix_problems import JUDGED
from report import Row, Table

Tables = Mapping[str, Table]


class Claim(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool


def _rows(tables: Tables, *titles: str) -> list[Row]:
    """A table with a failed case supports no claim."""
    rows = [row for title in titles for row in tables[title].rows]
    if any(row.failure for row in rows):
        raise KeyError(titles)
    return rows


def _figures(rows: Sequence[Row], place: int = 0) -> list[float]:
    return [row.verdicts[place].figure for row in rows]


def _span(work: str, target: str, rows: Sequence[Row], form: str, place: int = 0) -> Claim:
    ends = dict.fromkeys(form.format(f(_figures(rows, place))) for f in (min, max))
    missed = [row.name for row in rows if not row.verdicts[place].met]
    but = f" ({', '.join(missed)})" if missed and len(rows) > 1 else ""
    return Claim(work, target, " to ".join(ends) + but, not missed)


def _mean(work: str, peer: str, rows: Sequence[Row], worst: float, place: int = 0) -> Claim:
    figures = _figures(rows, place)
    mean, most = geometric_mean(figures), max(figures)
    target = f"mean at most 1x {peer}, none over {worst:g}x"
    return Claim(work, target, f"mean {mean:.2f}x, worst {most:.2f}x", mean <= 1 and most <= worst)


def on_gpu(tables: Tables) -> Iterator[Claim]:
    primitives, fused = "map, reduce, plow, filter, histogram", _rows(tables, gpu.FUSED)
    yield _span(f"{primitives}, 2^28", "at most 1.02x CUB", _rows(tables, gpu.FLAT), "{:.2f}x")
    yield _span(
        "the same, 2^16 and 2^20", "at most 1x PyTorch", _rows(tables, gpu.SMALL), "{:.2f}x"
    )
    yield _span("fused pipelines", "80% of the memory ceiling", fused, "{:.0%}")
    yield _span("the same", "85% of the gain in bytes over unfused CUB", fused, "{:.0%}", 1)
    judged = [row for row in _rows(tables, nested_gpu.NESTED) if row.name.startswith(JUDGED)]
    yield _mean("row and column sums, softmax, three shapes", "`torch.compile`", judged, 1.3)
    product = _rows(tables, nested_gpu.TILED)[:1]
    yield _span("float32 matrix product, 4096^2", "70% of cuBLAS without TF32", product, "{:.0%}")


def on_cpu(tables: Tables) -> Iterator[Claim]:
    *rows, product = _rows(tables, cpu.FLAT, cpu.NESTED)
    work = f"{len(rows)} flat and nested programs"
    yield _mean(work, "Numba", rows, 1.2)
    yield _mean("the same", "gcc with OpenMP", rows, 1.2, 1)
    yield _span(f"float32 {product.name}", "50% of OpenBLAS", [product], "{:.0%}")


def of_checks(tables: Tables) -> Iterator[Claim]:
    figures = _figures(_rows(tables, unchecked.TITLE))
    mean = geometric_mean(figures)
    measured = f"mean {mean:.3f}x, worst {max(figures):.2f}x"
    yield Claim(f"checks on, {len(figures)} cases", "mean at most 1.05x", measured, mean <= 1.05)


def of_compiling(tables: Tables) -> Iterator[Claim]:
    each, long = _rows(tables, compile_time.EACH), _rows(tables, compile_time.LONG)
    yield _span("compiling an example, cold", "under 2 s", each, "{:.1f} s")
    yield _span("compiling 10,000 lines", "at most 12x 1,000 lines", long, "{:.1f}x")


SECTIONS: dict[str, Callable[[Tables], Iterator[Claim]]] = {
    "Targets on a GPU": on_gpu,
    "Targets on the CPU": on_cpu,
    "Target for checks": of_checks,
    "Targets for compiling": of_compiling,
}


def summaries(tables: Tables) -> dict[str, str]:
    """As Markdown, for each section whose tables are all there."""
    found = {}
    for title, section in SECTIONS.items():
        try:
            claims = list(section(tables))
        except KeyError:
            continue
        lines = [(*claim[:3], "met" if claim.met else "**missed**") for claim in claims]
        cells = [("work", "target", "measured", ""), ("---",) * 4, *lines]
        found[title] = "".join(f"| {' | '.join(line)} |\n" for line in cells)
    return found
