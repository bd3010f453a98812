import io

import pytest
from xdsl.context import Context

from gpuopt.frontends.fugl import FuGLFrontend
from gpuopt.frontends.hywar import HywarFrontend


@pytest.fixture(scope="session")
def translate():
    """Takes Hywar text, as the file `f`, to the front end's IR."""
    return lambda text: HywarFrontend().parse(Context(), io.BytesIO(text.encode()), "f")


@pytest.fixture(scope="session")
def translate_fugl():
    """Likewise for FuGL. The file's name says where its imports are."""

    def translate(text, file="f"):
        data = text if isinstance(text, bytes) else text.encode()
        return FuGLFrontend().parse(Context(), io.BytesIO(data), str(file))

    return translate
