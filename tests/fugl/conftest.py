import gc
import io
from contextlib import redirect_stdout

import pytest

import gpuopt
from gpuopt.runtime import _native


@pytest.fixture
def cycles():
    """A test that makes cycles of references notes here how many boxes they hold."""
    return []


@pytest.fixture(autouse=True)
def nothing_outlives_a_test(cycles):
    """The runtime sweeps up what a call forgets, and counts it as leaked. Neither may be left."""
    before = _native.counters()
    yield
    if _native.counters()["live_blocks"] > before["live_blocks"]:
        gc.collect()
    after = _native.counters()
    assert after["live_blocks"] <= before["live_blocks"]
    assert after["leaked_buffers"] == before["leaked_buffers"] + sum(cycles)


@pytest.fixture
def build(device):
    return lambda text, **options: gpuopt.compile(text, "fugl", device=device, **options)


@pytest.fixture(scope="session")
def printed():
    """Calls a function, and gives the lines that it printed."""

    def run(function, *arguments):
        with redirect_stdout(io.StringIO()) as output:
            function(*arguments)
        return output.getvalue().splitlines()

    return run
