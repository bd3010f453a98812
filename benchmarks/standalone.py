"""The suite for what gpu-build makes, on the CPU, beside the same programs called from Python."""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from cl_problems import EXAMPLES, KERNELS, Example, Local, Problem
from gpuopt.targets.standalone.image import is_given_in_bytes
from machine import describe_processor
from opencl_cpu import ours as from_python
from report import Table, make_row
from timing import Invalid, Schedule, Timing, race

PYTHON, ANY_SIZE = "from Python", "without --local-size"
SCHEDULE = Schedule(rounds=3, turn_seconds=0.05, settle=True)
SOME_KERNELS = "triad", "gemm_tiled", "convolve", "reduce", "black_scholes"
SIDE = 1024


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    kernels = (example for example in KERNELS if example.kernel in SOME_KERNELS)
    cases = {
        "a process that runs primes.hywar to 50": _process,
        f"matmul.hywar, {SIDE} x {SIDE}": _product,
        **{example.kernel: partial(_kernel, example) for example in kernels},
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            make_row(name, [TimeRatio((PYTHON,))], partial(measure, Path(folder)))
            for name, measure in cases.items()
            if only in name
        ]
    yield Table("Stand-alone builds", f"{describe_processor()}; --cpu portable", rows)


def _output(tool: str | Path, *words: object) -> str:
    start = (
        [tool]
        if isinstance(tool, Path)
        else [sys.executable, "-c", f"from {tool} import main; main()"]
    )
    done = subprocess.run([*start, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise Invalid(done.stderr)
    return done.stdout


def _build(source: Path, output: Path, *options: str) -> Path:
    _output("gpuopt.tools.gpu_build", source, "-o", output, "--device=cpu", *options)
    return output


def _process(folder: Path) -> dict[str, Timing]:
    source = EXAMPLES / "primes.hywar"
    primes = str([n for n in range(2, 51) if all(n % d for d in range(2, n))])
    runs = {
        OURS: partial(_output, _build(source, folder / "primes"), 50),
        PYTHON: partial(_output, "gpuopt.tools.gpu_run", source, 50, "--device=cpu"),
    }
    return race(
        {name: Contender(run, lambda text: primes in text) for name, run in runs.items()},
        Schedule(rounds=5),
    )


def _product(folder: Path) -> dict[str, Timing]:
    source = EXAMPLES / "matmul.hywar"
    library = ctypes.CDLL(_build(source, folder / "libproduct.so", "--emit=lib"))
    a, b = np.random.default_rng(0).integers(0, 8, (2, SIDE, SIDE)).astype(np.float32)
    side, result = ctypes.c_int64(SIDE), ctypes.POINTER(ctypes.c_float)()

    def multiply() -> np.ndarray:
        library.product_free(result)
        if library.product_program(
            a.ctypes, side, side, b.ctypes, side, side, ctypes.byref(result), None, None
        ):
            raise Invalid("the product failed")
        return np.ctypeslib.as_array(result, a.shape)

    runs = {OURS: multiply, PYTHON: partial(gpuopt.load(source, device="cpu"), a, b)}
    return race(
        {name: Contender(run, partial(np.array_equal, a @ b)) for name, run in runs.items()},
        SCHEDULE,
    )


def _kernel(example: Example, folder: Path) -> dict[str, Timing]:
    problem, contenders = example.problem("cpu"), {}
    size = ",".join(map(str, problem.local_size))
    for name, stem, options in (OURS, "fixed", [f"--local-size={size}"]), (ANY_SIZE, "any", []):
        path = folder / f"lib{stem}_{example.kernel}.so"
        library = ctypes.CDLL(
            _build(example.path, path, "--emit=lib", f"--entry={example.kernel}", *options)
        )
        contenders[name] = _launcher(
            library[f"{stem}_{example.kernel}_{example.kernel}"], example, problem
        )
    return race({**contenders, PYTHON: from_python(example, problem)}, SCHEDULE)


def _launcher(function: Callable[..., int], example: Example, problem: Problem) -> Contender:
    arrays = [
        gpuopt.to_device(a, "cpu") if isinstance(a, np.ndarray) else a for a in problem.arguments
    ]
    signature, words = gpuopt.load(example.path, device="cpu").signatures[example.kernel], []
    for parameter, given in zip(signature.parameters, arrays, strict=False):
        if isinstance(given, gpuopt.DeviceArray):
            array = np.asarray(given)
            words += [
                array.ctypes,
                ctypes.c_int64(array.nbytes if is_given_in_bytes(parameter.type) else array.size),
            ]
        elif isinstance(given, Local):
            words.append(ctypes.c_int64(given.elements))
        else:
            words.append(np.ctypeslib.as_ctypes_type(given.dtype)(given.item()))
    range_, rank = np.zeros(10, np.int64), len(problem.global_size)
    range_[0], range_[1 : 1 + rank], range_[4 : 4 + rank] = (
        rank,
        problem.global_size,
        problem.local_size,
    )

    def check(code: Any) -> bool:
        return not code and problem.check(*(arrays[place].numpy() for place in problem.outputs))

    return Contender(partial(function, *words, range_.ctypes), check)
