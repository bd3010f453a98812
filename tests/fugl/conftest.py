import pytest

import gpuopt


@pytest.fixture(autouse=True)
def every_program_frees_all(nothing_outlives_a_test):
    """Applies that check to every test in this folder."""


@pytest.fixture
def build(device):
    return lambda text, **options: gpuopt.compile(text, "fugl", device=device, **options)
