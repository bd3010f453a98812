"""What all suites share: a private cache, the markers and the `device` fixture."""

import gc
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from ctypes.util import find_library
from functools import cache
from glob import glob
from importlib.util import find_spec
from pathlib import Path

import pytest

import gpuopt
from gpuopt.runtime import _native
from gpuopt.tools.lit_config import search_path

from .caps import processor_time, room
from .printing import lines_printed_by

TOOLS = ("mlir-opt-19", "mlir-cpu-runner-19", "chromium", "c++", "libOpenCL.so.1")
"""What a test may name in the marker `needs`: programs and libraries that pip cannot install."""

GPU_PACKAGES = ("torch", "cupy")
"""A test with the marker `cuda` may name these too. They are too large to install for all."""

_OPEN_MPI = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/open_mpi.py"))["SETTINGS"]


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps the user's cache and device out of the tests, and puts the commands on the path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUOPT_CACHE_DIR", os.fspath(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", search_path())
        patch.delenv("GPUOPT_DEVICE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(
    scope="session",
    params=[
        "cpu",
        pytest.param("opencl", marks=pytest.mark.thorough),
        "interp",
        pytest.param("cuda", marks=pytest.mark.cuda),
    ],
)
def device(request):
    """PoCL compiles slowly, so a quick run has it only in the suites about kernels."""
    return request.param


@pytest.fixture
def cycles():
    """A test that makes cycles of references notes here how many boxes they hold."""
    return []


@pytest.fixture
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
def capped():
    """For tests of limits. The compiler takes its full stack only with 2 GiB of room."""
    with room(4096), processor_time(300):
        yield


@pytest.fixture(scope="session")
def printed():
    """Calls a function, and gives the lines that it printed."""
    return lines_printed_by


@pytest.fixture
def check_output(printed, path, device):
    """The program at `path` prints what its `//>` comments say, with ` | ` between lines."""

    def run():
        comments = re.findall(r"//> (.*)", path.read_text(encoding="utf-8"))
        expected = [line for comment in comments for line in comment.split(" | ")]
        assert expected
        assert printed(gpuopt.load(path, device=device)) == expected

    return run


@pytest.fixture
def command(tmp_path):
    """Runs a command in the test's own folder, and checks its exit status unless that is None."""

    def run(*words, status=0, **options):
        words = list(map(str, words))
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (done.returncode, None), done.stderr
        return done

    return run


@pytest.fixture
def mpiexec(command, monkeypatch):
    """Runs a command on so many ranks. A hang fails the test."""
    for name, value in _OPEN_MPI.items():
        monkeypatch.setenv(name, value)

    def run(ranks, *words, **options):
        return command("mpiexec", "-n", ranks, *words, **{"timeout": 900, **options})

    return run


@pytest.fixture
def on_ranks(mpiexec, monkeypatch):
    """Runs a function of `ranks/scenarios.py` on so many ranks, and gives what they printed."""
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__), prepend=os.pathsep)

    def run(ranks, scenario, *words):
        script = "-m", "mpi4py", "-m", "ranks.scenarios"
        *lines, last = mpiexec(ranks, sys.executable, *script, scenario, *words).stdout.splitlines()
        assert last == f"{scenario} has passed on {ranks} ranks"
        return lines

    return run


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Gives later commands a plug-in: a module whose `UNIVERSE` is registered with xDSL."""
    site = tmp_path / "site"

    def install(name, code):
        metadata = site / f"{name}-1.dist-info"
        metadata.mkdir(parents=True, exist_ok=True)
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[xdsl.universe]\n{name} = {name}:UNIVERSE\n")
        (site / f"{name}.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", os.fspath(site), prepend=os.pathsep)

    return install


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the tests that take long")
    parser.addoption("--seeds", metavar="FIRST:END", help="for the tests that generate their input")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("seeds"):
        metafunc.parametrize("seed", _seeds(metafunc.config, *mark.args, **mark.kwargs))


def _seeds(config, usual, thorough=None):
    if given := config.getoption("seeds"):
        return range(*map(int, given.split(":")))
    return thorough if thorough and config.getoption("thorough") else usual


def pytest_report_header():
    if missing := _missing(TOOLS + GPU_PACKAGES):
        return f"leaving out the tests that need {', '.join(missing)}: not installed"
    return None


def pytest_collection_modifyitems(config, items):
    if left_out := {item for item in items if not _applies(item)}:
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


def _applies(item):
    """OpenCL is never left out: the tests install a driver, so its absence is a failure."""
    if item.get_closest_marker("compiled") and _device_of(item) == "interp":
        return False
    if item.get_closest_marker("thorough") and not item.config.getoption("thorough"):
        return False
    if any(_missing(mark.args) for mark in item.iter_markers("needs")):
        return False
    return not item.get_closest_marker("cuda") or _has_gpu()


def _missing(tools):
    """CI installs every tool, so there a test that lacks one runs, and fails."""
    assert set(tools) <= {*TOOLS, *GPU_PACKAGES}
    if "GPUOPT_REQUIRE_TOOLS" in os.environ:
        return []
    return [tool for tool in tools if not _is_installed(tool)]


@cache
def _is_installed(tool):
    """A loader of OpenCL is of use only with a driver."""
    if tool == "libOpenCL.so.1":
        return bool(find_library("OpenCL") and glob("/etc/OpenCL/vendors/*.icd"))
    return bool(find_spec(tool) if tool in GPU_PACKAGES else shutil.which(tool))


def _device_of(item):
    return item.callspec.params.get("device") if hasattr(item, "callspec") else None


@cache
def _has_gpu():
    from gpuopt.runtime.devices import list_devices

    return any(device.kind == "cuda" for device in list_devices())
