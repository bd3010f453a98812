"""Patterns give what running one wave at a time in Python gives, however they are tiled."""

import re

import numpy as np
import pytest

import gpuopt
from gpuopt import clop

INSIDE, INNER, ALL = (
    "r : 1 .. h, c : 1 .. w",
    "r : 1 .. h - 1, c : 1 .. w - 1",
    "r : 0 .. h, c : 0 .. w",
)
ROWS = "r : 1 .. h, c : 0 .. w"
TILED, UNTILED = "tiled", "runs one wave at a time"

# Each statement is Python too, once `?:` is spelt the other way. Sums wrap, so no error fades.
CASES = {
    "three behind": (
        "Antidiagonal", INSIDE, TILED,
        "F[r, c] = F[r - 1, c - 1] * 3 + F[r, c - 1] * 5 + F[r - 1, c] + S[r, c]",
    ),
    "all round, with strips": (
        "Antidiagonal", INNER, TILED,
        "F[r, c] += F[r - 1, c] * 3 + F[r, c - 1] * 5 + F[r + 1, c] * 7 + F[r, c + 1]"
        " + F[r + 1, c + 1] + S[r - 1, c + 1] * S[r, 0] + S[0, c]",
    ),
    "two arrays and a table": (
        "Antidiagonal", "r : 2 .. h, c : 2 .. w", TILED,
        "S[r, c] += F[r - 2, c - 1] + S[r, c - 2]; F[r, c] = S[r - 1, c] * 3 + T[F[r, c - 1] & 7]",
    ),
    "guarded edges": (
        "Antidiagonal", ALL, TILED,
        "F[r, c] += (r > 0 and c > 0 ? F[r - 1, c - 1] : 1) + (c == 0 ? 2 : F[r, c - 1] * 3)",
    ),
    "transposed": (
        "Antidiagonal", "c : 1 .. w, r : 1 .. h", TILED,
        "F[r, c] = F[r - 1, c] * 3 + F[r, c - 1] + S[r, c]",
    ),
    "rows that run into each other": (
        "Antidiagonal", "r : 1 .. h, c : 0 .. w", TILED,
        "F[r * w + c] += F[r * w + c - w] * 3 + (w > 2 ? F[r * w + c - 1] : 0)",
    ),
    "a knight's move": (
        "Antidiagonal", "r : 2 .. h, c : 1 .. w - 1", UNTILED,
        "F[r, c] = F[r - 2, c + 1] * 3 + F[r, c - 1]",
    ),
    "clamped": (
        "Horizontal", ROWS, TILED,
        "F[r, c] = S[r, c] + F[r - 1, max(c - 2, 0)] * 3 + F[r - 1, min(c + 1, w - 1)]",
    ),
    "chosen": (
        "Horizontal", ROWS, TILED,
        "F[r, c] += (c > 0 ? F[r - 1, c - 1] : 1) * 3 + F[r - 1, (c < w - 1 ? c + 1 : c)]",
    ),
    "two rows in turn": (
        "Horizontal", "r : 1 .. h, c : 1 .. w - 1", TILED,
        "F[r & 1, c] = F[1 - (r & 1), c - 1] * 3 + F[1 - (r & 1), c + 1] + S[r, c]",
    ),
    "round the edges": (
        "Horizontal", "r : 2 .. h, c : 0 .. w", TILED,
        "F[r * w + c] += F[r * w - w + c - 1] * 3",
    ),
    "from anywhere": (
        "Horizontal", ROWS, UNTILED,
        "F[r, c] += F[r - 1, (S[r, c] & 127) % w]",
    ),
}  # fmt: skip
HINTS = {
    "Antidiagonal": "apply(rectangular_tiling(40, 20))",
    "Horizontal": "apply(rectangular_tiling(6, 16))",
}


class Matrix:
    """It takes a flat index too, and wraps what is stored."""

    def __init__(self, array):
        self.width, self.cells = array.shape[-1], array.ravel().tolist()

    def place(self, at):
        return at[0] * self.width + at[1] if isinstance(at, tuple) else at

    def __getitem__(self, at):
        return self.cells[self.place(at)]

    def __setitem__(self, at, value):
        self.cells[self.place(at)] = (value + 2**31) % 2**32 - 2**31


def wave_by_wave(pattern, ranges, statement, variables):
    names = {k: Matrix(x) if isinstance(x, np.ndarray) else x for k, x in variables.items()}
    (first, rows), (second, columns) = (
        (name, range(eval(start, names), eval(stop, names)))
        for name, start, stop in re.findall(r"(\w) : (\d) \.\. ([^,]+)", ranges)
    )
    choice = r"\(([^()?]+)\? ([^:]+):([^()]+)\)"
    code = compile(re.sub(choice, r"(\2 if \1 else \3)", statement), "model", "exec")
    points = [(i, j) for i in rows for j in columns]
    for i, j in sorted(points, key=sum) if pattern == "Antidiagonal" else points:
        names[first], names[second] = i, j
        exec(code, names)
    return [names[name].cells for name in "FS"]


@pytest.mark.thorough
@pytest.mark.parametrize("name", CASES)
def test_a_pattern_keeps_the_order_of_its_waves(name, device):
    pattern, ranges, outcome, statement = CASES[name]
    shapes = [(3, 3), (2, 1), (41, 37)] + [(140, 600), (270, 131)] * (device != "interp")
    hint = HINTS[pattern] if device == "cpu" or len(name) % 2 else ""
    source = f"{pattern} NDRange({ranges}) {{ {statement.replace(' and ', ' && ')}; }} {hint}"
    for h, w in shapes:
        F, S, T = (
            np.random.default_rng(h).integers(-99, 99, s, np.int32) for s in ((h, w), (h, w), 8)
        )
        variables = {"F": F, "S": S[::-1].copy(), "T": T, "h": h, "w": w}
        expected = wave_by_wave(pattern, ranges, statement, variables)
        clop.run(source, variables, device=device)
        assert [variables[name].ravel().tolist() for name in "FS"] == expected, (h, w)
    if device != "interp":
        remarks = clop.compile(source, variables, device=device).remarks
        assert any(remark.message.startswith(outcome) for remark in remarks), remarks


@pytest.mark.compiled
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_a_summed_area_table_of_any_type(dtype, device):
    h, w = 150, 333
    image = np.random.default_rng(0).integers(0, 200, (h, w)).astype(dtype)
    sums, most = np.zeros((h + 1, w + 1), dtype), np.zeros(1, np.int32)
    source = """Antidiagonal NDRange(r : 0 .. h, c : 0 .. w) {
        sums[r + 1, c + 1] = image[r, c] + sums[r, c + 1] + sums[r + 1, c] - sums[r, c];
        atomic_max(most, (int)image[r, c]);
    }"""
    clop.run(source, device=device)
    np.testing.assert_array_equal(sums[1:, 1:], image.cumsum(0, dtype).cumsum(1, dtype))
    assert most[0] == image.max()


@pytest.mark.thorough
@pytest.mark.parametrize("pattern", HINTS)
def test_a_fault_in_a_tile_is_reported(pattern, device):
    F, S, T = np.zeros((40, 600), np.int32), np.zeros((40, 600), np.int32), np.ones(8, np.int32)
    source = (
        pattern + " NDRange(r : 1 .. 40, c : 1 .. 600) { F[r, c] = F[r - 1, c - 1] + T[S[r, c]]; }"
    )
    S[3, 200] = 8
    with pytest.raises(gpuopt.RunError, match="index 8 is out of range"):
        clop.run(source, {"F": F, "S": S, "T": T}, device=device)
    S[3, 200] = 7
    clop.run(source, device=device)
    assert F[39, 599] == 39
