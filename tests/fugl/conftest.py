import gc
import io
from contextlib import redirect_stdout

import pytest

import gpuopt
from gpuopt.runtime import _native


@pytest.fixture(autouse=True)
def nothing_outlives_a_test():
    """The runtime sweeps up what a call forgets, and counts it as leaked. Neither may be left."""
    gc.collect()
    before = _native.counters()
    yield
    if _native.counters()["live_blocks"] != before["live_blocks"]:
        gc.collect()
    after = _native.counters()
    assert after["live_blocks"] == before["live_blocks"]
    assert after["leaked_buffers"] == before["leaked_buffers"]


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
