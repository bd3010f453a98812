from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gpuopt

from .. import pocl

HERE = Path(__file__).parent
ROOM, GROUP = 160, 4
INPUTS = [0, 0, 1, -1, -1, 1, 7, 3, 2**31 - 1, 33, -(2**31), -200, 1234566, 255, -98765, 70000]
ITEMS = len(INPUTS) // 2


def _arguments():
    shown = np.zeros(ITEMS * ROOM, np.int64), np.zeros(ITEMS * ROOM, np.int32)
    return [np.array(INPUTS, np.int32), *shown, np.zeros(ITEMS * 256, np.uint8)]


def _shown(arguments):
    """The item, the line and the value of each `SHOW`."""
    _, values, lines, _ = arguments
    return [(at // ROOM, int(lines[at]), int(values[at])) for at in np.flatnonzero(lines).tolist()]


@cache
def _shown_by_pocl(source):
    # Unoptimised, it wraps signed integers and lets any two pointers alias.
    launch = pocl.compiled(source, {"ROOM": ROOM}, [HERE], ["-cl-opt-disable"])
    launch("test", (ITEMS,), (GROUP,), *(arguments := _arguments()))
    return _shown(arguments)


@pytest.fixture
def assert_agrees_with_pocl(device):
    """For a program that includes probe.h."""

    def check(source):
        options = {"defines": {"ROOM": ROOM}, "include_dirs": [HERE]}
        program = gpuopt.compile(source, language="opencl", device=device, **options)
        program["test"](*(arguments := _arguments()), global_size=(ITEMS,), local_size=(GROUP,))
        expected = _shown_by_pocl(source)
        assert expected
        assert _shown(arguments) == expected

    return check
