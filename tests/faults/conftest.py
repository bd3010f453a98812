"""Faults are tried in the child of a fork, which costs little and may hang, crash or be limited."""

import os
import select
import signal
import traceback
import warnings

import pytest

import gpuopt
from gpuopt import compiler


@pytest.fixture(scope="session")
def in_child():
    """Runs a function there. The test fails if that raises, crashes or hangs."""

    def run(function):
        report, writer = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            status = 1
            try:
                function()
                status = 0
            except BaseException:
                os.write(writer, traceback.format_exc().encode()[-4000:])
            finally:
                os._exit(status)
        os.close(writer)
        with open(report) as file:
            if has_hung := not select.select([file], [], [], 120)[0]:
                os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            assert not has_hung, "the child has hung"
            assert status == 0, file.read()

    return run


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUOPT_CACHE_DIR", os.fspath(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def times():
    """Compiles a program of its own for each factor."""

    def build(factor, device="cpu", **options):
        return gpuopt.compile(f"let x :: Int in x * {factor}", "hywar", device=device, **options)

    return build


@pytest.fixture
def builds(monkeypatch):
    """The requests that have reached the compiler."""
    requests, build = [], compiler.build
    monkeypatch.setattr(compiler, "build", lambda each: requests.append(each) or build(each))
    return requests
