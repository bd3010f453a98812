import io

import pytest
from xdsl.context import Context

from gpuopt.dialects.locations import position_of
from gpuopt.frontends.fugl import FuGLFrontend
from gpuopt.frontends.hywar import HywarFrontend
from gpuopt.frontends.polycute import PolycuteFrontend
from gpuopt.support.errors import CompileError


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


@pytest.fixture(scope="session")
def translate_polycute():
    return lambda text: PolycuteFrontend().parse(Context(), io.BytesIO(text.encode()), "f")


def at_marks(marked):
    pieces = marked.split("§")
    before = ("".join(pieces[:n]).split("\n") for n in range(1, len(pieces)))
    return [("f", len(lines), len(lines[-1]) + 1) for lines in before]


@pytest.fixture(scope="session")
def marked_mistakes():
    """Gives the messages, once it has checked that their places are those that `§` marks."""

    def find(translate, marked):
        with pytest.raises(CompileError) as raised:
            translate(marked.replace("§", ""))
        errors = [raised.value, *raised.value.others]
        assert [error.position for error in errors] == at_marks(marked), str(raised.value)
        return [error.message for error in errors]

    return find


def depth(op):
    inner = (depth(each) for region in op.regions for block in region.blocks for each in block.ops)
    return 1 + max(inner, default=0)


@pytest.fixture(scope="session")
def assert_modest():
    """The IR is flat, has at most that many ops and operands, and has all its locations."""

    def check(module, most):
        _, *ops = module.walk()
        assert sum(1 + len(op.operands) for op in ops) < most
        assert depth(module) < 20
        assert all(map(position_of, ops))

    return check
