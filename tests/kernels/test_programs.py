"""Polycute programs whose nests become kernels, against NumPy."""

import math
from pathlib import Path

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(program, *arguments):
    """The result, and the number of launches."""
    with gpuopt.profile() as counts:
        result = program(*arguments)
    assert not [remark for remark in program.remarks if "CPU" in remark.message]
    return result, counts.launches


def build(text, device):
    return gpuopt.compile(text, "polycute", device=device, entry="f")


def train(samples, hidden, rate):
    seeds = np.arange(samples.shape[1] * hidden, dtype=np.uint32)
    for _ in range(2):
        seeds = (seeds ^ seeds >> 16) * 0x45D9F3B
    weights = 0.1 * ((seeds >> 8) / 2**24 - 0.5).reshape(-1, hidden)
    lower, upper = np.zeros(len(weights)), np.zeros(hidden)

    def up(v):
        return 1 / (1 + np.exp(-upper - v @ weights))

    def down(h):
        return 1 / (1 + np.exp(-lower - weights @ h))

    for v0 in samples:
        h0 = up(v0)
        h1 = up(v1 := down(h0))
        weights += rate * (np.outer(v0, h0) - np.outer(v1, h1))
        upper += rate * (h0 - h1)
        lower += rate * (v0 - v1)
    return down(up(samples[-1]))


@pytest.mark.thorough
def test_rbm_takes_four_launches_a_sample(device):
    program = gpuopt.load(EXAMPLES / "rbm.pc", device=device, entry="Train")
    for visible, hidden in [(1, 1), (3, 70), (70, 3), (64, 128), (131, 67), (784, 512)]:
        samples = np.random.default_rng(visible).integers(2, size=(4, visible)).astype(np.float32)
        result, launches = run(program, samples.ravel(), visible, hidden, 2.0**-7)
        np.testing.assert_allclose(result, train(samples, hidden, 2.0**-7), atol=1e-5)
        assert launches == 4 + 4 * len(samples)


def test_mandelbrot(device):
    """Rounding changes the steps of a few points on the edge of the set."""
    program = gpuopt.load(EXAMPLES / "mandelbrot.pc", device=device, entry="Mandelbrot")
    for width, height in [(0, 3), (1, 1), (1, 9), (9, 1), (67, 33), (64, 48)]:
        y, x = np.mgrid[: height * 2, : width * 2]
        c = (x * 1.5 / max(width, 1) - 2.25) + 1j * (y * 1.125 / height - 1.125)
        z, steps = np.zeros_like(c), np.zeros(c.shape, int)
        for _ in range(255):
            inside = abs(z) <= 2
            z, steps = np.where(inside, z * z + c, z), steps + inside
        expected = steps.reshape(height, 2, width, 2).sum((1, 3)).ravel() // 4
        image = program(width, height, 2)
        assert np.sum(image != expected) <= len(expected) // 30


@pytest.mark.thorough
@pytest.mark.parametrize("type_", ["int 32", "int 64", "float 32", "float 64"])
def test_a_histogram(device, type_):
    text = f"""{type_} [] f(int 32 [] keys, int 32 bins) {{
        {type_} lock [] counts = {type_} lock [bins];
        sync for (int 64 i to length(keys)) spawn counts[keys[i]] += 1;
        {type_} [] plain = {type_} [bins];
        for (int 32 k to bins) plain[k] = counts[k];
        return plain;
    }}"""
    program = build(text, device)
    assert any("tallied" in remark.message for remark in program.remarks)
    for count, bins in [(0, 1), (1, 1), (100_003, 3), (100_003, 10_000)]:
        keys = np.random.default_rng(count).integers(bins, size=count, dtype=np.int32)
        np.testing.assert_array_equal(program(keys, bins), np.bincount(keys, minlength=bins))
    with pytest.raises(gpuopt.RunError, match="index 3 is out of range for length 3"):
        program([0, 1, 3, 2], 3)


@pytest.mark.thorough
def test_several_sums_of_each_row(device):
    text = """int 64 [] f(uint 8 [] a, int 32 rows, int 32 columns) {
        int 64 [] out = int 64 [rows];
        sync for (int 32 r to rows) spawn {
            int 64 lock sum; int 32 lock most;
            sync for (int 32 c to columns) spawn {
                sum += a[r * columns + c];
                atomic most = max(most, a[r * columns + c]);
            }
            int 64 total = sum; int 32 lock above;
            sync for (int 32 c to columns) spawn above += a[r * columns + c] * columns > total;
            out[r] = (total * 256 + most) * 1000000 + above;
        }
        return out;
    }"""
    program = build(text, device)
    for shape in [(1, 1), (5, 1001), (1001, 5), (64, 64), (2, 300_000)]:
        a = np.random.default_rng(shape).integers(256, size=shape, dtype=np.uint8)
        total = a.sum(1, np.int64)
        above = (a.astype(int) * shape[1] > total[:, None]).sum(1)
        expected = (total * 256 + a.max(1)) * 1_000_000 + above
        np.testing.assert_array_equal(run(program, a.ravel(), *shape)[0], expected)


MATHS = {
    "erf(x)": np.vectorize(lambda x, y: math.erf(x)),
    "fmin(x, y)": np.fmin,
    "fmax(x, y)": np.fmax,
    "fmod(x, y)": np.fmod,
    "hypot(x, y)": np.hypot,
    "fdim(x, y)": lambda x, y: np.where(x <= y, 0, x - y),
    "round(x)": lambda x, y: np.trunc(x + np.copysign(0.5, x)),
    "pow(x, y)": np.power,
    "exp(x)": lambda x, y: np.exp(x),
    "sin(x)": lambda x, y: np.sin(x),
}


@pytest.mark.thorough
@pytest.mark.parametrize("bits", [32, 64])
@np.errstate(all="ignore")
def test_maths(device, bits):
    stores = "".join(f"out[{k} * n + i] = {call};" for k, call in enumerate(MATHS))
    text = f"""float {bits} [] f(float {bits} [] xs, float {bits} [] ys) {{
        int 64 n = length(xs);
        float {bits} [] out = float {bits} [{len(MATHS)} * n];
        sync for (int 64 i to n) spawn {{ float {bits} x = xs[i], y = ys[i]; {stores} }}
        return out;
    }}"""
    values = np.array([-np.inf, -7.25, -2.5, -1, 0, 0.5, 2, 3.75, 1e6, np.inf, np.nan])
    xs, ys = (each.ravel().astype(f"float{bits}") for each in np.meshgrid(values, values))
    results, _ = run(build(text, device), xs, ys)
    for (call, reference), got in zip(MATHS.items(), np.split(results, len(MATHS)), strict=True):
        expected = reference(xs.astype(float), ys.astype(float)).astype(xs.dtype)
        np.testing.assert_allclose(got, expected, rtol=16 * np.finfo(xs.dtype).eps, err_msg=call)


@pytest.mark.parametrize(
    ("change", "expected"),
    [("", [4, 5, 15]), ("all[2 * r] = 0;", [4, 5, 15]), ("row[0] = 0;", [0, 5, 9])],
)
def test_a_row_is_what_it_was_when_it_was_copied(device, change, expected):
    text = f"""int 32 [] f(int 32 [] all, int 32 n) {{
        int 32 [] row = int 32 [n];
        int 32 total;
        for (int 64 r to length(all) / n) {{
            sync for (int 32 i to n) spawn row[i] = all[r * n + i];
            {change}
            for (int 32 i to n) total += row[i];
        }}
        int 32 [] out = int 32 [n + 1];
        for (int 32 i to n) out[i] = row[i];
        out[n] = total;
        return out;
    }}"""
    program = build(text, device)
    assert program(np.arange(6, dtype=np.int32), 2).tolist() == expected
    assert program([], 2).tolist() == [0, 0, 0]
    assert any("where they came from" in r.message for r in program.remarks) == (not change)


def test_three_loops_and_a_sum_are_one_kernel(device):
    text = """int 32 [] f(int 32 [] a, int 32 l, int 32 m, int 32 n, int 32 terms) {
        int 32 [] out = int 32 [l * m * n];
        sync for (int 32 i to l) for (int 32 j to m) for (int 32 k to n) spawn {
            int 32 lock sum = i - j;
            sync for (int 32 t to terms) spawn sum += a[(i + j) * terms + t] * k;
            out[(i * m + j) * n + k] = sum;
        }
        return out;
    }"""
    program = build(text, device)
    for *shape, terms in [(1, 1, 1, 1), (2, 3, 5, 301), (70, 50, 30, 20), (3, 4, 5, 0)]:
        i, j, k = np.indices(shape)
        a = np.random.default_rng(terms).integers(-9, 10, (sum(shape), terms), np.int32)
        result, launches = run(program, a.ravel(), *shape, terms)
        np.testing.assert_array_equal(result, (i - j + a.sum(1)[i + j] * k).ravel())
        assert launches == 1
