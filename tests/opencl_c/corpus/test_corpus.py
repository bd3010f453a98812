from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from .. import hosts, pocl
from .programs import PROGRAMS

KERNELS = Path(__file__).parent / "kernels"


def run(name, host):
    program, defines = PROGRAMS[name]
    launch = host(KERNELS / f"{name}.cl", defines, [KERNELS / "include"])
    return program(launch, np.random.default_rng(0))


@cache
def expected(name):
    return run(name, pocl.loaded)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PROGRAMS)
def test_it_gives_pocls_results(name, device):
    results = run(name, partial(hosts.ours, device=device))
    for actual, wanted in zip(results, expected(name), strict=True):
        assert len(np.unique(wanted)) > 1 or wanted.size == 1
        hosts.assert_agree(actual, wanted)


def test_every_file_is_run():
    assert {path.stem for path in KERNELS.glob("*.cl")} == set(PROGRAMS)
