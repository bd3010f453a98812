import io

import pytest
from xdsl.context import Context

from gpuopt.frontends.hywar import HywarFrontend


@pytest.fixture(scope="session")
def translate():
    """Takes Hywar text, as the file `f`, to the front end's IR."""
    return lambda text: HywarFrontend().parse(Context(), io.BytesIO(text.encode()), "f")
