"""Rows that a team of threads goes through, in every shape, against NumPy."""

import numpy as np
import pytest

import gpuopt

AFFINE = "{-# ASSOCIATIVE f #-} let f (a, b) (c, d) = (a * c, b * c + d),"


def compose(m):
    """Each x stands for the function t -> (2x + 1) t + x."""
    scale, offset = 2 * m + 1, m.copy()
    step = 1
    while step < m.shape[1]:
        offset[:, step:] = offset[:, :-step] * scale[:, step:] + offset[:, step:]
        scale[:, step:] = scale[:, :-step] * scale[:, step:]
        step *= 2
    return offset


ROWS = {
    "scan": ("map (plow (+)) m", lambda m: m.cumsum(1, dtype=np.int32)),
    "three passes": (
        r"map (\r -> let t = maximum r, s = sum (map (* t) r) in map (+ s) r) m",
        lambda m: m + (m * m.max(1, keepdims=True)).sum(1, keepdims=True, dtype=np.int32),
    ),
    "ordered reduction": (
        r"map (\r -> snd (reduce f (map (\x -> (2 * x + 1, x)) r))) m",
        lambda m: compose(m)[:, -1],
    ),
    "ordered scan": (r"map (\r -> map snd (plow f (map (\x -> (2 * x + 1, x)) r))) m", compose),
    "reduction, then scan": (
        r"map (\r -> plow max (map (subtract (head r + minimum r)) r)) m",
        lambda m: np.maximum.accumulate(m - m[:, :1] - m.min(1, keepdims=True), 1),
    ),
    "inside a reduction": (
        r"sum (map (\r -> maximum (map (* sum r) r)) m)",
        lambda m: (m * m.sum(1, keepdims=True, dtype=np.int32)).max(1).sum(dtype=np.int32),
    ),
    "scan of columns": ("map (plow min) (transpose m)", lambda m: np.minimum.accumulate(m).T),
    "a temporary": (
        r"map (\r -> maximum (zipWith (-) r (plow min r))) m",
        lambda m: (m - np.minimum.accumulate(m, 1)).max(1),
    ),
}
SHAPES = [(1, 1), (1000, 4), (513, 7), (70, 64), (33, 1001), (5, 4100), (1, 40000), (2, 70001)]


def matrix(shape):
    return np.random.default_rng(shape).integers(-99, 100, shape, np.int32)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ROWS)
def test_every_shape(name, device, said):
    body, reference = ROWS[name]
    program = gpuopt.compile(f"{AFFINE} m :: [[Int]] in {body}", "hywar", device=device)
    assert said(program, "a team of threads") == (device != "cpu")
    for m in map(matrix, [*SHAPES, *[(3000, 2048), (3, 1 << 21)] * (device == "cuda")]):
        np.testing.assert_array_equal(program(m), reference(m), str(m.shape))


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["three passes", "ordered scan"])
def test_in_warps(name, cuda_kernels):
    body, reference = ROWS[name]
    program = cuda_kernels(f"{AFFINE} m :: [[Int]] in {body}")
    for m in map(matrix, [(9, 4), (5, 37), (2, 520)]):
        np.testing.assert_array_equal(program(m), reference(m), str(m.shape))


@pytest.mark.thorough
def test_softmax_is_one_launch(accelerator):
    program = gpuopt.load("examples/softmax.hywar", device=accelerator)
    for shape in [(2000, 4), (300, 1000), (2, 100000)]:
        m = np.random.default_rng(shape).normal(0, 5, shape).astype(np.float32)
        with gpuopt.profile() as profile:
            result = program(m)
        powers = np.exp(m - m.max(1, keepdims=True), dtype=np.float64)
        np.testing.assert_allclose(result, powers / powers.sum(1, keepdims=True), rtol=2e-5)
        assert profile.launches == (3 if shape[0] == 2 else 1)


SPARSE = r"""
let starts :: [Int], columns :: [Int], values :: [Int], x :: [Int],
    row a b = sum (map (\k -> values !! k * x !! (columns !! k)) [a .. b - 1])
in zipWith row starts (drop 1 starts)
"""


def test_rows_of_different_lengths(device, said):
    program, rng = gpuopt.compile(SPARSE, "hywar", device=device), np.random.default_rng(0)
    assert said(program, "a team of threads") == (device != "cpu")
    x = rng.integers(-9, 10, 100, np.int32)
    for lengths in [[], [0], [0, 3, 50000, 1], rng.integers(0, 5, 3000), rng.integers(0, 300, 500)]:
        starts = np.cumsum([0, *lengths], dtype=np.int32)
        columns, values = rng.integers(0, 100, (2, starts[-1]), np.int32)
        totals = np.cumsum([0, *(values * x[columns])])
        np.testing.assert_array_equal(program(starts, columns, values, x), np.diff(totals[starts]))
    columns[-1] = 100
    with pytest.raises(gpuopt.RunError, match="index 100 is out of range"):
        program(starts, columns, values, x)


@pytest.mark.thorough
@pytest.mark.parametrize("shape", [(300, 5), (40, 600), (2, 50000)])
def test_a_fault_between_two_loops_stops_only_at_its_line(accelerator, shape):
    text = (
        "let m :: [[Int]], t :: [Int] in map (\\r ->\nlet k = t !! minimum r in\nmap (div k) r) m"
    )
    program, m = gpuopt.compile(text, "hywar", device=accelerator), abs(matrix(shape)) + 1
    t = np.arange(1000, 1200, dtype=np.int32)
    np.testing.assert_array_equal(program(m, t), t[m.min(1, keepdims=True)] // m)
    for value, line, message in [(-(2**30), 2, "out of range"), (0, 3, "division by zero")]:
        m[-1, -1] = value
        with pytest.raises(gpuopt.RunError, match=message) as fault:
            program(m, t)
        assert fault.value.position.line == line


IN_PLACE = """
void scale(float 32 [] ref m, int 32 rows, int 32 width) {
    sync for (int 32 i to rows) spawn {
        float 32 lock sum = 0;
        sync for (int 32 j to width) spawn sum += (deref m)[i * width + j];
        float 32 first = (deref m)[i * width];
        sync for (int 32 j to width) spawn (deref m)[i * width + j] += sum * first;
    }
}
"""


def test_a_row_is_read_before_it_is_overwritten(accelerator, said):
    program = gpuopt.compile(IN_PLACE, "polycute", device=accelerator, entry="scale")
    assert said(program, "a team of threads")
    for shape in [(200, 20), (3, 3000), (1, 40000)]:
        m = (matrix(shape) % 3).astype(np.float32) + 1
        expected = m + m.sum(1, keepdims=True) * m[:, :1]
        program(m.reshape(-1), *shape)
        np.testing.assert_array_equal(m, expected)


@pytest.mark.parametrize("name", ["scan", "three passes", "ordered reduction"])
def test_short_rows(name, device, said):
    body, reference = ROWS[name]
    program = gpuopt.compile(f"{AFFINE} m :: [[Int]] in {body}", "hywar", device=device)
    assert said(program, "unrolled if they are short")
    for m in (matrix((1001, width)) for width in range(1, 10)):
        np.testing.assert_array_equal(program(m), reference(m), str(m.shape))


def test_a_few_long_columns(device):
    program = gpuopt.compile("let m :: [[Int]] in map sum (transpose m)", "hywar", device=device)
    for m in (matrix((3000, width)) for width in (1, 3, 4, 7, 15, 16, 70)):
        np.testing.assert_array_equal(program(m), m.sum(0))
