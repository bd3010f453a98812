"""Each program in `programs/` prints what its `//>` comments say, with ` | ` between lines."""

import re
from pathlib import Path

import pytest

import gpuopt

PROGRAMS = Path(__file__).parent / "programs"


def programs_in(folder):
    paths = sorted((PROGRAMS / folder).glob("*.fugl"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@pytest.fixture
def check(printed, path, device):
    def run():
        comments = re.findall(r"//> (.*)", path.read_text(encoding="utf-8"))
        expected = [line for comment in comments for line in comment.split(" | ")]
        assert expected
        assert printed(gpuopt.load(path, device=device)) == expected

    return run


@programs_in("host")
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_on_the_host(check):
    check()


@programs_in("kernels")
def test_with_kernels(check):
    check()


@programs_in("large")
@pytest.mark.parametrize("device", ["cpu"])
def test_too_large_to_interpret(check):
    check()
