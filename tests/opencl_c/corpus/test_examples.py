"""The kernels of `examples/*.cl` pass their benchmarks' checks, and agree with PoCL."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from .. import hosts, pocl

PROBLEMS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/cl_problems.py"))


def run(launch, example, problem):
    def own(argument):
        if isinstance(argument, PROBLEMS["Local"]):
            return pocl.Local(*argument)
        return argument.copy() if isinstance(argument, np.ndarray) else argument

    arguments = list(map(own, problem.arguments))
    launch(example.kernel, problem.global_size, problem.local_size, *arguments)
    return [arguments[place] for place in problem.outputs]


@pytest.mark.thorough
@pytest.mark.compiled
@pytest.mark.parametrize("example", PROBLEMS["KERNELS"], ids=lambda example: example.kernel)
def test_example(example, device):
    problem = example.problem("test")
    results = run(hosts.ours(example.path, {}, [], device), example, problem)
    assert problem.check(*results)
    wanted = run(pocl.loaded(example.path), example, problem)
    for pair in zip(results, wanted, strict=True):
        hosts.assert_agree(*pair)
