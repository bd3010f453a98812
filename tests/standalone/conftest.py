"""Building programs, and running what was built."""

import os
import subprocess
from functools import cache

import pytest

SANITIZERS = "-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(
    scope="session",
    params=[
        "cpu",
        pytest.param("opencl", marks=[pytest.mark.needs("libOpenCL.so.1"), pytest.mark.thorough]),
        pytest.param("cuda", marks=pytest.mark.cuda),
    ],
)
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def the_systems_drivers(monkeypatch):
    """They may be hidden from pyopencl, which has a PoCL of its own."""
    monkeypatch.delenv("OPENCL_VENDOR_PATH", raising=False)


@pytest.fixture(scope="session")
def sanitizers():
    return SANITIZERS.split()


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The path of what gpu-build makes of a file. One processor's code is made, to save time."""

    @cache
    def build(file, *options, name="program", sanitized=False):
        output = tmp_path_factory.mktemp("built") / name
        command = ["gpu-build", file, "-o", output, "--cpu=native", *options]
        environment = os.environ | ({"CFLAGS": SANITIZERS} if sanitized else {})
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert (done.returncode, done.stderr) == (0, "")
        return output

    return build


@pytest.fixture
def run(tmp_path):
    """Runs an executable in the test's own folder, and checks its exit status."""

    def run(*words, status=0, env=None, **options):
        done = subprocess.run(
            [word if isinstance(word, bytes) else str(word) for word in words],
            cwd=tmp_path,
            capture_output=True,
            errors="surrogateescape",
            env=os.environ | (env or {}),
            timeout=300,
            **options,
        )
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        assert status in (done.returncode, None) and done.returncode >= 0, done.stderr
        return done

    return run
