"""Runs stress.c under the sanitizers."""

import os
import subprocess
from pathlib import Path

import pytest

CORE = sorted((Path(__file__).parents[2] / "runtime" / "native").glob("*.c"))


@pytest.fixture(scope="module", params=["thread", "address,undefined"])
def stress(request, cc):
    flags = ["-g", "-pthread", f"-fsanitize={request.param}", "-fno-sanitize-recover=all"]
    return cc(*flags, "stress.c", "programs.c", "mock_device.c", *CORE, "-lm")


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_the_core_is_clean(stress, threads):
    environment = {**os.environ, "GPUOPT_THREADS": str(threads)}
    done = subprocess.run([stress], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n", "")
