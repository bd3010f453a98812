"""The example plug-in, installed as a user would install it, against NumPy."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import registry
from gpuopt.support import plugins

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
SIZES = {"b": 3, "m": 5, "n": 37, "p": 4}


@pytest.fixture
def installed(site, monkeypatch):
    """This process looks for plug-ins anew, as do the commands that it starts."""
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", site, prepend=os.pathsep)
    searches = plugins.declared, registry.multiverse
    for search in searches:
        search.cache_clear()
    yield
    for search in searches:
        search.cache_clear()


pytestmark = pytest.mark.usefixtures("installed")


def random(*shapes, dtype=np.float64):
    generator = np.random.default_rng(0)
    return [generator.uniform(-1, 1, shape).astype(dtype) for shape in shapes]


def test_it_has_at_most_200_lines():
    sources = (EXAMPLE / "gpuopt_einsum").rglob("*.py")
    assert 0 < sum(len(path.read_text().splitlines()) for path in sources) <= 200


@pytest.mark.thorough
@pytest.mark.parametrize(
    "subscripts",
    [
        "n,n-> mn,n->m mn,m->n m,n->mn",
        "mn,np->mp mn->nm mm->m mm->",
        "bmn,bnp->bmp bmn->nbm m,mn,n->",
    ],
)
def test_contractions(device, subscripts):
    """Each program computes several, with the letters as the names of indices and sizes alike."""
    cases = [(case, *case.split("->")) for case in subscripts.split()]
    shapes = dict.fromkeys(axes for _, left, _ in cases for axes in left.split(","))
    lines = ["input " + ", ".join(f"x{axes}: f64[{', '.join(axes)}]" for axes in shapes)]
    for number, (_, left, right) in enumerate(cases):
        product = " * ".join(f"x{axes}[{', '.join(axes)}]" for axes in left.split(","))
        lines.append(f"y{number}[{', '.join(right)}] = {product}")
    lines.append("output " + ", ".join(f"y{number}" for number in range(len(cases))))
    arrays = random(*([SIZES[axis] for axis in axes] for axes in shapes))
    inputs = dict(zip(shapes, arrays, strict=True))

    program = gpuopt.compile("\n".join(lines), "einsum", device=device)
    for (case, left, _), result in zip(cases, program(*arrays), strict=True):
        expected = np.einsum(case, *(inputs[axes] for axes in left.split(",")))
        assert np.shape(result) == expected.shape
        np.testing.assert_allclose(result, expected, atol=1e-12)
    assert not any("sequence" in remark.message for remark in program.remarks)


@pytest.mark.thorough
def test_arithmetic(device):
    text = """
    input x: f32[n], A: f64[m, n], k: f32
    y[i] = -x[i]^2 + 2^-x[i]^3 - max(x[i], .25) / min(k, 1e1) * abs(x[i] - 1)
    z[j] = A[j, i] * (sin(y[i]) - cos(x[i])) - log(m) + tanh(A[j, i]) / n
    output y, z
    """
    (x,), (a,) = random(9, dtype=np.float32), random((4, 9))
    results = gpuopt.compile(text, "einsum", device=device)(x, a, k=3)
    x = x.astype(np.float64)
    y = -(x**2) + 2 ** -(x**3) - np.maximum(x, 0.25) / 3 * abs(x - 1)
    z = a @ (np.sin(y) - np.cos(x)) - np.log(4) + np.tanh(a).mean(axis=1)
    np.testing.assert_allclose(np.concatenate(results), np.concatenate([y, z]), rtol=1e-12)


@pytest.mark.thorough
def test_the_example_of_attention(device):
    q, k, v = random((6, 8), (11, 8), (11, 3), dtype=np.float32)
    weights = np.exp(np.einsum("qc,kc->qk", q, k) / 8**0.5)
    expected = np.einsum("qk,kc->qc", weights / weights.sum(axis=1, keepdims=True), v)
    result = gpuopt.load(EXAMPLE / "attention.einsum", device=device)(q, k, v)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_the_example_of_a_chain_and_a_sum_is_one_loop(device):
    program = gpuopt.load(EXAMPLE / "distance.einsum", device=device)
    x, y = random(*[100 if device == "interp" else 1_000_003] * 2)
    with gpuopt.profile() as profile:
        assert program(x, y) == pytest.approx(np.sqrt(np.mean((x - y) ** 2)))
    # OpenCL finishes a sum in a second launch.
    assert profile.launches == {"cuda": 1, "opencl": 2}.get(device, 0)
    assert "place.alloc" not in (ir := program.ir(after="bufferize"))
    assert ir.count("par.reduce") == 1
    assert "math.powf" in program.ir()
    assert "math.powf" not in ir

    with pytest.raises(gpuopt.RunError, match=r"distance.einsum:2:18: .* n is 2 in 'y', but 3"):
        program([1, 2, 3], [1, 2])


@pytest.mark.compiled
def test_a_layer_is_one_kernel_with_no_temporary(device):
    text = """
    input X: f32[b, m, n], W: f32[n, p], bias: f32[p]
    sum[b, i, k] = X[b, i, j] * W[j, k] + bias[k]
    active[b, i, k] = tanh(sum[b, i, k])
    turned[k, b, i] = active[b, i, k]
    output turned
    """
    program = gpuopt.compile(text, "einsum", device=device)
    x, w, bias = random((8, 130, 20), (20, 300), 300, dtype=np.float32)
    with gpuopt.profile() as profile:
        result = program(x, w, bias)
    np.testing.assert_allclose(result, np.tanh(x @ w + bias).transpose(2, 0, 1), atol=1e-5)
    assert profile.launches == (device != "cpu")
    assert program.ir(after="bufferize").count("place.alloc") == 1


def test_empty_inputs(device):
    text = "input A: f64[m, n]\nsum[i] = A[i, j]\noutput sum"
    program = gpuopt.compile(text, "einsum", device=device)
    assert program(np.zeros((2, 0))).tolist() == [0, 0]
    with pytest.raises(gpuopt.RunError, match=r":1:7: error: this array has no rows"):
        program(np.zeros((0, 2)))


def test_only_nesting_is_limited():
    def value(expression):
        text = f"input x: f64\ny = {expression}\noutput y"
        return gpuopt.compile(text, "einsum", device="interp")(1)

    assert value("(" * 256 + "x" + ")" * 256) == 1
    assert value("+".join("x" * 1000)) == 1000
    with pytest.raises(gpuopt.CompileError, match="256 levels"):
        value("-" * 257 + "x")


@pytest.mark.thorough
@pytest.mark.parametrize("check", ["--check-races", "--check-passes"])
def test_gpu_run_takes_it_and_its_checks_find_nothing(command, check, device):
    arguments = EXAMPLE / "attention.einsum", "[[1]]", "[[0]]", "[[3, 4]]"
    done = command("gpu-run", check, "--device", device, *arguments)
    assert done.stdout == "[[3.0, 4.0]]\n"
    assert "error" not in done.stderr


def test_xdsl_opt_takes_it_too(command):
    ir = command("xdsl-opt", EXAMPLE / "distance.einsum", "-p", "expand-powers").stdout
    assert "arith.mulf" in ir
    assert "math.powf" not in ir


@pytest.mark.thorough
def test_the_cache_notices_a_changed_pass(command, site, tmp_path, monkeypatch):
    def distance():
        return command("gpu-run", EXAMPLE / "distance.einsum", "[3]", "[1]", "--device=cpu").stdout

    monkeypatch.setenv(
        "PYTHONPATH", os.fspath(shutil.copytree(site, tmp_path / "site")), os.pathsep
    )
    assert distance() == "2.0\n"
    powers = tmp_path / "site" / "gpuopt_einsum" / "powers.py"
    powers.write_text(powers.read_text().replace("[x * x if", "[x * x * x * x if"))
    assert distance() == "4.0\n"
