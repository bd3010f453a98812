"""Products, sums over all pairs and transposes, at sizes around their tiles, against NumPy."""

import numpy as np
import pytest

import gpuopt

ALL_PAIRS = r"in map (\r -> map (\c -> %s) (transpose b)) a"
PRODUCTS = {
    "plain": ("Float", ALL_PAIRS % "sum (zipWith (*) r c)", lambda a, b: a @ b),
    "doubles, with an epilogue": (
        "Double",
        ALL_PAIRS % "max (head c) (sum (zipWith (*) r c) - head r)",
        lambda a, b: np.maximum(b[:1], a @ b - a[:, :1]),
    ),
    "shortest paths": (
        "Int",
        ALL_PAIRS % "minimum (zipWith (+) r c)",
        lambda a, b: np.stack([(row[:, None] + b).min(0) for row in a]),
    ),
    "in order": (
        "Int",
        ALL_PAIRS % r"foldl (\s x -> 3 * s + x) 1 (zipWith (*) r (map abs c))",
        lambda a, b: (a * powers(len(b))[1:]) @ abs(b) + powers(len(b))[0],
    ),
    "both along the terms": (
        "Float",
        r"in map (\r -> map (\c -> sum (zipWith (*) r c)) a) a",
        lambda a, b: a @ a.T,
    ),
    "both across the terms": (
        "Float",
        r"in map (\r -> map (\c -> sum (zipWith (*) r c)) (transpose b)) (transpose b)",
        lambda a, b: b.T @ b,
    ),
}
TYPES = {"Float": np.float32, "Double": np.float64, "Int": np.int32}
SIZES = [
    (1, 1, 1),
    (3, 5, 2),
    (64, 16, 64),
    (65, 17, 130),
    (40, 3, 33),
    (256, 8, 384),
    (250, 301, 260),
]


def powers(count):
    return np.array([pow(3, k, 2**32) for k in range(count, -1, -1)], np.uint32).view(np.int32)


def numbers(shape, dtype=np.float32):
    """Small and whole, so that float sums are exact."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name, device, said):
    type_, body, reference = PRODUCTS[name]
    text = f"let a :: [[{type_}]], b :: [[{type_}]] {body}"
    program = gpuopt.compile(text, "hywar", device=device)
    assert said(program, "tiled")
    for m, k, n in [*SIZES, *[(1500, 37, 1700)] * (device == "cuda")]:
        a, b = numbers((m, k), TYPES[type_]), numbers((k, n), TYPES[type_])
        np.testing.assert_array_equal(program(a, b), reference(a, b), str((m, k, n)))


def test_a_product_without_terms(device):
    program = gpuopt.load("examples/matmul.hywar", device=device)
    assert not program(np.ones((100, 0), np.float32), np.ones((5, 100), np.float32)).any()


@pytest.mark.thorough
def test_a_batch_of_products(device, said):
    text = rf"let xs :: [[[Float]]], ys :: [[[Float]]], f a b = let z = 0 {PRODUCTS['plain'][1]}"
    program = gpuopt.compile(text + " in zipWith f xs ys", "hywar", device=device)
    xs, ys = numbers((5, 70, 33)), numbers((5, 33, 90))
    assert said(program, "tiled")
    np.testing.assert_array_equal(program(xs, ys), xs @ ys)


LOOPS = """
void product(float 32 [] a, float 32 [] b, float 32 [] ref c, int 32 n) {
    sync for (int 32 i to n) for (int 32 j to n) spawn {
        float 32 sum = (deref c)[i * n + j];
        for (int 32 k = 2; k < n; k++) sum += a[i * n + k] * b[k * n + j] + k;
        (deref c)[i * n + j] = sum;
    }
}
"""


@pytest.mark.thorough
def test_loops_that_add_to_their_output(device, said):
    program = gpuopt.compile(LOOPS, "polycute", device=device, entry="product")
    a, b, c = numbers((3, 150, 150))
    expected = c + a[:, 2:] @ b[2:] + sum(range(2, 150))
    program(a.ravel(), b.ravel(), c.reshape(-1), 150)
    assert said(program, "tiled")
    np.testing.assert_array_equal(c, expected)
    with pytest.raises(gpuopt.RunError, match="out of range"):
        program(a.ravel(), b.ravel()[:-1], c.reshape(-1), 150)


def test_a_sum_over_all_pairs(accelerator, said):
    text = r"""let ps :: [(Int, Int)], qs :: [(Int, Int)],
                   pull (x, y) (a, b) = abs (x - a) * (b * b) + y
               in map (\p -> sum (map (pull p) qs)) ps"""
    program = gpuopt.compile(text, "hywar", device=accelerator)
    assert said(program, "tiled")
    for n, m in [(30000, 64), (30001, 700), (10, 1000)]:
        (x, y), (a, b) = numbers((2, n), np.int32), numbers((2, m), np.int32)
        expected = abs(x[:, None] - a) @ (b * b) + y * m
        np.testing.assert_array_equal(program((x, y), (a, b)), expected)


TRANSPOSES = {
    "plain": ("transpose m", np.transpose),
    "beside a straight read": (
        "zipWith (zipWith (-)) (transpose m) m",
        lambda m: m.T[: min(m.shape), : min(m.shape)] - m[: min(m.shape), : min(m.shape)],
    ),
    "mirrored": ("map reverse (transpose (map reverse m))", lambda m: m[::-1, ::-1].T),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", TRANSPOSES)
def test_transposes(name, device, said):
    body, reference = TRANSPOSES[name]
    program = gpuopt.compile(f"let m :: [[Int]] in {body}", "hywar", device=device)
    assert said(program, "tiled")
    for shape in [(1, 1), (64, 64), (65, 129), (2, 5000), (5000, 3), (300, 20), (513, 700)]:
        m = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
        np.testing.assert_array_equal(program(m), reference(m), str(shape))


@pytest.mark.thorough
def test_a_product_by_indices(device, said):
    text = r"""let a, b :: [[Float]], n :: Int, upTo k = [0 .. k - 1],
                   point i j = sum (map (\k -> a !! i !! k * b !! k !! j) (upTo n))
               in map (\i -> map (point i) (upTo n)) (upTo n)"""
    program, (a, b) = gpuopt.compile(text, "hywar", device=device), numbers((2, 70, 70))
    assert said(program, "tiled")
    np.testing.assert_array_equal(program(a, b, 70), a @ b)
    with pytest.raises(gpuopt.RunError, match="index 70 is out of range"):
        program(a, b, 71)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "divisors"),
    [
        ("in map (map (div 1000)) (transpose a)", lambda a: a.T),
        (ALL_PAIRS % "1000 `div` sum (zipWith (*) r c)", lambda a: a @ a),
    ],
)
def test_a_fault_after_the_tile(body, divisors, device, said):
    program = gpuopt.compile(f"let a, b :: [[Int]] {body}", "hywar", device=device)
    a = abs(numbers((70, 70), np.int32)) + 1
    assert said(program, "tiled")
    np.testing.assert_array_equal(program(a, a), 1000 // divisors(a))
    a[69] = 0
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        program(a, a)
