"""The programs in `programs/`: as they are written, and as `mlir-opt` lowers them."""

import numpy as np
import pytest

import gpuopt

from . import corpus
from .upstream_tools import BUFFERIZE, cpu_runner, mlir_opt

TO_GPU = ("--gpu-map-parallel-loops", "--convert-parallel-loops-to-gpu")
TO_BRANCHES = ("--convert-linalg-to-loops", "--lower-affine", "--convert-scf-to-cf")
LOWERINGS = {
    "generic": ("linalg", "--linalg-generalize-named-ops", "--mlir-print-op-generic"),
    "affine": ("linalg", "--convert-linalg-to-affine-loops", "--affine-loop-tile=tile-size=4"),
    "affine.parallel": (
        "linalg",
        "--convert-linalg-to-affine-loops",
        "--affine-parallelize=parallel-reductions",
    ),
    "scf.parallel": (
        "linalg",
        "--convert-linalg-to-parallel-loops",
        "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=2,4",
    ),
    "gpu.launch": ("linalg", "--convert-linalg-to-parallel-loops", *TO_GPU),
    "gpu.launch_func": (
        "linalg",
        *("--convert-linalg-to-parallel-loops", *TO_GPU, "--gpu-kernel-outlining", *TO_BRANCHES),
    ),
    "outlined": ("launches", "--gpu-kernel-outlining", "--mlir-print-debuginfo"),
    "loops as cf": ("loops", *TO_BRANCHES),
    "views as cf": ("views", "--expand-strided-metadata", "--expand-realloc", *TO_BRANCHES),
    "bufferized": ("tensors", *BUFFERIZE, "--canonicalize"),
    "deallocated": ("tensors", *BUFFERIZE, "--buffer-deallocation-pipeline"),
    "canonical": ("branches", "--inline", "--canonicalize"),
}


def assert_outcomes(lines, name):
    """Floats are printed with six digits, and integers must be exact."""
    expected = corpus.expected(name)
    assert len(lines) == len(expected)
    assert [int(line) for line, x in zip(lines, expected, strict=True) if type(x) is int] == [
        x for x in expected if type(x) is int
    ]
    np.testing.assert_allclose(list(map(float, lines)), expected, rtol=1e-5)


@pytest.mark.thorough
@pytest.mark.parametrize("name", corpus.CALLS)
def test_a_program_does_what_numpy_does(name, device, printed, nothing_outlives_a_test):
    program = gpuopt.compile(corpus.with_main(name), language="mlir", device=device)
    assert_outcomes(printed(program), name)


@pytest.mark.thorough
@pytest.mark.parametrize("name", corpus.CALLS)
def test_each_function_can_be_called_and_has_no_race(name):
    program = gpuopt.load(corpus.FOLDER / f"{name}.mlir", device="interp", check_races=True)
    for function, reference, arguments in corpus.CALLS[name]:
        found, expected = (corpus.outcome(f, arguments) for f in (program[function], reference))
        np.testing.assert_allclose(found, expected, err_msg=function)


@pytest.mark.thorough
@pytest.mark.needs("mlir-opt-19", "mlir-cpu-runner-19")
@pytest.mark.parametrize("name", sorted(set(corpus.CALLS) - {"launches"}))
def test_a_program_prints_what_the_cpu_runner_does(name, printed):
    text = corpus.with_main(name)
    assert printed(gpuopt.compile(text, language="mlir", device="cpu")) == cpu_runner(text)


@pytest.mark.thorough
@pytest.mark.needs("mlir-opt-19")
@pytest.mark.parametrize("lowering", LOWERINGS)
def test_a_program_that_mlir_opt_has_lowered(lowering, printed):
    name, *passes = LOWERINGS[lowering]
    text = mlir_opt(corpus.with_main(name), *passes)
    device = "opencl" if "gpu." in text else "cpu"
    assert_outcomes(printed(gpuopt.compile(text, language="mlir", device=device)), name)


@pytest.mark.thorough
@pytest.mark.compiled
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("loops", "saxpy"),
        ("loops", "strided_sums"),
        ("branches", "classify"),
        ("linalg", "matmul"),
        ("tensors", "layer"),
        ("launches", "reverse_blocks"),
    ],
)
def test_parallel_ops_are_kernels(name, function, device):
    program = gpuopt.load(corpus.FOLDER / f"{name}.mlir", device=device, entry=function)
    _, reference, arguments = next(c for c in corpus.CALLS[name] if c.function == function)
    with gpuopt.profile() as counters:
        assert corpus.outcome(program, arguments) == corpus.outcome(reference, arguments)
    assert (counters.launches > 0) == (device != "cpu")
