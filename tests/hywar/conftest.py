import numpy as np
import pytest

import gpuopt


@pytest.fixture
def build(device):
    return lambda text: gpuopt.compile(text, language="hywar", device=device)


@pytest.fixture(scope="session")
def plain():
    """Turns a result into Python's lists, tuples and numbers, which `==` compares exactly."""

    def convert(result):
        if isinstance(result, tuple):
            return tuple(map(convert, result))
        return np.asarray(result).tolist()

    return convert
