"""Lists of lists, and primitives inside primitives, against NumPy."""

import numpy as np
import pytest

ON_MATRICES = [
    ("m", lambda m: m),
    ("transpose m", np.transpose),
    ("map (map (* 2)) m", lambda m: 2 * m),
    ("map sum m", lambda m: m.sum(1)),
    ("map maximum (transpose m)", lambda m: m.max(0)),
    ("map (plow (+)) m", lambda m: m.cumsum(1)),
    ("plow (zipWith (+)) m", lambda m: m.cumsum(0)),
    ("reduce (zipWith max) m", lambda m: m.max(0)),
    ("filter ((> 0) . sum) m", lambda m: m[m.sum(1) > 0] if (m.sum(1) > 0).any() else m[:0, :0]),
    ("map (sum . filter even) m", lambda m: (m * (m % 2 == 0)).sum(1)),
    ("map length (map (filter (> 0)) m)", lambda m: (m > 0).sum(1)),
    ("reverse (map reverse m) ++ take 1 m", lambda m: np.vstack([m[::-1, ::-1], m[:1]])),
    ("zipWith (zipWith (-)) m (reverse m)", lambda m: m - m[::-1]),
    (r"map (\row -> map (subtract (minimum row)) row) m", lambda m: m - m.min(1, keepdims=True)),
    (r"[[sum (zipWith (*) u v) | v <- m] | u <- m]", lambda m: m @ m.T),
    ("map (histogram 3) m", lambda m: np.stack([(m == n).sum(1) for n in range(3)], 1)),
    ("replicate 2 m", lambda m: np.stack([m, m])),
    ("map (map (replicate 2)) m", lambda m: np.stack([m, m], 2)),
    ("[head m, last m]", lambda m: m[[0, -1]]),
    ("m !! 0 !! 0 + sum (map sum m)", lambda m: m[0, 0] + m.sum()),
    ("maximum m", lambda m: max(m.tolist())),
    ("m == transpose (transpose m)", lambda m: True),
]


@pytest.mark.parametrize(("body", "reference"), ON_MATRICES, ids=[c[0] for c in ON_MATRICES])
def test_matrices(build, body, reference):
    program = build(f"let m :: [[Int]] in {body}")
    for shape in [(1, 1), (3, 4), (67, 2), (2, 1025)]:
        m = np.random.default_rng(shape).integers(-9, 10, shape, np.int32)
        result, expected = np.asarray(program(m)), np.asarray(reference(m))
        assert result.tolist() == expected.tolist()


def test_empty_dimensions(build, plain):
    program = build("let m :: [[Int]] in (map sum m, length (transpose m), map (map negate) m)")
    assert plain(program(np.zeros((0, 3), np.int32))) == ([], 0, [])
    assert plain(program(np.zeros((2, 0), np.int32))) == ([0, 0], 0, [[], []])


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("map sum rows", lambda rows: list(map(sum, rows))),
        ("foldl (++) [] rows", lambda rows: [x for row in rows for x in row]),
        ("map head (filter (not . null) rows)", lambda rows: [row[0] for row in rows if row]),
        ("rows !! 2 ++ last (reverse rows)", lambda rows: rows[2] + rows[0]),
        ("map length (plow (++) rows)", lambda rows: np.cumsum(list(map(len, rows))).tolist()),
        ("map sum [[1], [], rows !! 0]", lambda rows: [1, 0, sum(rows[0])]),
    ],
)
def test_ragged_lists_may_be_consumed(build, plain, body, reference):
    program = build(rf"let ns :: [Int], rows = map (\n -> [n .. 2 * n - 1]) ns in {body}")
    ns = [3, 0, 5, 1, 40]
    assert plain(program(ns)) == reference([list(range(n, 2 * n)) for n in ns])


def test_lists_of_tuples_of_lists(build, plain):
    program = build(
        r"let t :: [(Int, [Double])] in map (\(n, xs) -> (take 1 xs, (n > 0, sum xs))) t"
    )
    result = program(([1, -1], [[0.5, 1.0], [2.0, 4.0]]))
    assert plain(result) == ([[0.5], [2.0]], ([True, False], [1.5, 6.0]))
