import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from .. import hosts, pocl
from .programs import PROGRAMS

KERNELS = Path(__file__).parent / "kernels"
SEEDS = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 1)


def run(name, seed, host):
    program, defines = PROGRAMS[name]
    launch = host(KERNELS / f"{name}.cl", defines, [KERNELS / "include"])
    return program(launch, np.random.default_rng(seed))


@cache
def expected(name, seed):
    return run(name, seed, pocl.loaded)


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_gives_pocls_results(name, device):
    for seed in range(min(SEEDS, 10)):
        results = run(name, seed, partial(hosts.ours, device=device))
        for actual, wanted in zip(results, expected(name, seed), strict=True):
            assert len(np.unique(wanted)) > 1 or wanted.size == 1
            hosts.assert_agree(actual, wanted)


def test_every_file_is_run():
    assert {path.stem for path in KERNELS.glob("*.cl")} == set(PROGRAMS)
