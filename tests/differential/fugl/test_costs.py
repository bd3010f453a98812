"""Each of these would take hours if a `set` or a `push` copied its array."""

import re
from pathlib import Path

import pytest

import gpuopt
from gpuopt.runtime import _native

SOURCE = Path(__file__).with_name("costs.fugl")
N = 1_000_000


@pytest.fixture(scope="module")
def program():
    return gpuopt.load(SOURCE, device="cpu")


@pytest.mark.thorough
@pytest.mark.parametrize("name", re.findall(r"func (\w+)\(Int64 n\)", SOURCE.read_text()))
def test_change_takes_constant_time(program, name):
    leaked = _native.counters()["leaked_buffers"]
    assert program[name](N) == N * (N - 1) // 2
    assert _native.counters()["leaked_buffers"] == leaked
