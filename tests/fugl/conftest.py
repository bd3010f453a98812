import io
from contextlib import redirect_stdout

import pytest

import gpuopt


@pytest.fixture(autouse=True)
def every_program_frees_all(nothing_outlives_a_test):
    """Applies that check to every test in this folder."""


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
