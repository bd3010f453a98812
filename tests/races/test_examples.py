"""Every example is silent, at a small size."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import options

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PROBLEMS = runpy.run_path(str(ROOT / "benchmarks/cl_problems.py"))

CALLS = {
    "best_trade.hywar": (None, [7, 1, 5, 3, 6, 4]),
    "nbody.hywar": (None, [(0, 0, 0, 1), (1, 0, 0, 2)]),
    "softmax.hywar": (None, [[0, 1], [2, 2]]),
    "matmul.hywar": (None, [[1, 2], [3, 4]], [[5, 6], [7, 8]]),
    "primes.hywar": (None, 30),
    "quicksort.hywar": (None, [3, 1, 4, 1, 5]),
    "rainfall.hywar": (None, [0.0, 2.5, 30.0]),
    "smoothing.hywar": (None, [8, 0, 0, 4], 0.5),
    "kmeans.fugl": (None,),
    "nbody.fugl": (None,),
    "permutations.fugl": (None,),
    "radix_sort.fugl": (None,),
    "matmul.mlir": (None, [[1, 2], [3, 4]], [[5], [6]], np.zeros((2, 1), np.float32)),
    "pi.mlir": (None, 50),
    "fibonacci.pc": ("Fibonacci", 8),
    "mandelbrot.pc": ("Mandelbrot", 4, 3, 1),
    "merge_sort.pc": ("Sorted", np.arange(50, dtype=np.int32) * 7 % 50),
    "rbm.pc": ("Train", np.ones(8, np.float32), 4, 3, 0.5),
}

SCRIPTS = {
    "backprop.py": lambda names: names["main"](None, 20),
    "cheapest_path.py": lambda names: names["main"](None, 5),
    "cholesky.py": lambda names: names["main"](None, 11, 3),
    "heat.py": lambda names: names["main"](None, 4),
    "kmeans.py": lambda names: names["cluster_random_points"](70, 3, 2),
    "matrices.py": lambda names: names["main"](None, 4),
    "nbody.py": lambda names: names["simulate_file"](str(EXAMPLES / "bodies.txt"), 0.01, 4),
    "needleman_wunsch.py": lambda names: names["main"](None, 5),
}


def test_none_is_left_out():
    kernels = {example.file for example in PROBLEMS["KERNELS"]}
    suffixes = ".hywar", ".fugl", ".pc", ".py", ".cl", ".mlir"
    programs = {path.name for path in EXAMPLES.iterdir() if path.suffix in suffixes}
    assert programs == {*CALLS, *SCRIPTS, *kernels, "nbody.cl"}


@pytest.mark.parametrize("name", CALLS)
def test_program(name):
    entry, *arguments = CALLS[name]
    # The sort would spawn only for more keys than a test has time for.
    source = (EXAMPLES / name).read_text().replace("n > 10000", "n > 10")
    language = {"pc": "polycute"}.get(extension := name.split(".")[1], extension)
    program = gpuopt.compile(source, language, entry=entry, check_races=True)
    assert program.device.kind == "interp"
    program(*arguments)


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(name, capsys):
    options.impose(options.Options(check_races=True))
    try:
        SCRIPTS[name](runpy.run_path(str(EXAMPLES / name)))
    finally:
        options.impose(options.Options())
    assert capsys.readouterr().out


@pytest.mark.parametrize("example", PROBLEMS["KERNELS"], ids=lambda example: example.kernel)
def test_kernel(example):
    problem = example.make(16) if example.kernel == "gemm_tiled" else example.problem("test")
    given = [a.elements if isinstance(a, PROBLEMS["Local"]) else a for a in problem.arguments]
    kernel = gpuopt.load(example.path, check_races=True)[example.kernel]
    kernel(*given, global_size=problem.global_size, local_size=problem.local_size)
    assert problem.check(*(given[place] for place in problem.outputs))
