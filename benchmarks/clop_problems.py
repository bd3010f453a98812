"""The fragments of CLOP's examples that have no pattern, each beside a kernel of `clop_peers.cl`.

A problem's arguments are that kernel's, and the fragment captures them by the same names.
"""

import re
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np

import gpuopt
from case import Contender
from cl_problems import EXAMPLES, Example, Local, Problem, close, f32, i32, noise, sample
from gpuopt import clop

PEERS = str(Path(__file__).with_name("clop_peers.cl"))
GROUP = 64
FRAGMENTS = {
    "forward": ("backprop.py", "FORWARD"),
    "backward": ("backprop.py", "BACKWARD"),
    "adjust": ("backprop.py", "ADJUST"),
    "matrix_sum": ("matrices.py", "SUM"),
    "matrix_product": ("matrices.py", "PRODUCT"),
    "stencil": ("heat.py", "STEP"),
}


def ours(example: Example, problem: Problem, device: str) -> Contender:
    file, constant = FRAGMENTS[example.kernel]
    source = run_path(str(EXAMPLES / file))[constant]
    parameters = re.search(rf"{example.kernel}\((.*?)\)", example.path.read_text(), re.DOTALL)[1]
    names = [re.search(r"\w+$", parameter)[0] for parameter in parameters.split(",")]
    values = [
        gpuopt.to_device(argument, device) if isinstance(argument, np.ndarray) else argument
        for argument in problem.arguments
    ]
    variables = dict(zip(names, values, strict=True), group=GROUP)
    return Contender(
        partial(clop.run, source, variables, device=device),
        lambda _: problem.check(*(values[position].numpy() for position in problem.outputs)),
    )


def _forward(n: int) -> Problem:
    weights, x, at = noise(n, n, low=-0.05, high=0.05), noise(n, seed=1), sample(n)
    expected = 1 / (1 + np.exp(-weights[at] @ x))
    arguments = weights, x, np.zeros(n, f32), i32(n), i32(n), Local(GROUP, 4)
    return Problem(arguments, (GROUP, n), (GROUP, 1), (2,), lambda y: close(y[at], expected))


def _backward(n: int) -> Problem:
    """The layer is wide, so that there are items enough to fill a GPU."""
    inputs, outputs, at = 16 * n, n // 16, sample(16 * n)
    weights, x, errors = noise(outputs, inputs), noise(inputs, seed=1), noise(outputs, seed=2)
    expected = (x * (1 - x))[at] * (errors @ weights[:, at])
    arguments = weights, x, errors, np.zeros(inputs, f32), i32(inputs), i32(outputs)
    return Problem(arguments, (inputs,), (256,), (3,), lambda out: close(out[at], expected))


def _adjust(n: int) -> Problem:
    """The changes start where they settle, so each call adds the same to the weights."""
    x, errors, at = noise(n, low=0.5), noise(n, seed=1, low=0.5), sample(n, 8)
    changes = np.outer(errors * f32(0.3 / 0.5), x)

    def check(weights: np.ndarray, changed: np.ndarray) -> bool:
        calls = max(round(weights[0, 0] / changes[0, 0]), 1)
        return close(changed[at], changes[at]) and close(weights[at], calls * changes[at])

    arguments = np.zeros((n, n), f32), changes, x, errors, f32(0.3), f32(0.5), i32(n), i32(n)
    return Problem(arguments, (n, n), (64, 4), (0, 1), check)


def _sum(n: int) -> Problem:
    a, b, at = noise(n, n), noise(n, n, seed=1), sample(n, 8)
    arguments = a, b, np.zeros((n, n), f32), i32(n), i32(n)
    return Problem(arguments, (n, n), (64, 4), (2,), lambda c: close(c[at], a[at] + b[at]))


def _product(n: int) -> Problem:
    a, b, at = noise(n, n), noise(n, n, seed=1), sample(n, 8)
    arguments = a, b, np.zeros((n, n), f32), *[i32(n)] * 3
    return Problem(arguments, (n, n), (32, 8), (2,), lambda c: close(c[at], a[at] @ b))


def _stencil(n: int) -> Problem:
    u, planes = noise(n, n, n), sample(n - 2, 2) + 1
    here = u[planes]
    around = (
        u[planes - 1] + u[planes + 1] + sum(np.roll(here, s, a) for s in (1, -1) for a in (1, 2))
    )
    expected = (here + 0.1 * (around - 6 * here))[:, 1:-1, 1:-1]
    arguments = u, np.zeros((n, n, n), f32), f32(0.1), *[i32(n)] * 3
    return Problem(
        arguments, (n, n, n), (64, 4, 1), (1,), lambda v: close(v[planes, 1:-1, 1:-1], expected)
    )


KERNELS = (
    Example(PEERS, "forward", _forward, (64, 2048, 16384)),
    Example(PEERS, "backward", _backward, (64, 2048, 16384)),
    Example(PEERS, "adjust", _adjust, (64, 2048, 8192)),
    Example(PEERS, "matrix_sum", _sum, (64, 2048, 10240)),
    Example(PEERS, "matrix_product", _product, (32, 512, 2048)),
    Example(PEERS, "stencil", _stencil, (64, 128, 512)),
)
