"""Runs the stress programs as they are, and under the sanitizers."""

import os
import subprocess
from pathlib import Path

import pytest

CORE = sorted((Path(__file__).parents[2] / "runtime" / "native").glob("*.c"))
BUILDS = {
    "plain": ["-O2"],
    "thread": ["-fsanitize=thread"],
    "address": ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
}
PROGRAMS = {
    "buffers": ["stress.c", "programs.c", "mock_device.c", "-lm"],
    "tasks": ["task_stress.c", "-Wl,--wrap=malloc,--wrap=aligned_alloc"],
    "graphs": ["graph_stress.c"],
    "parts": ["part_stress.c", "mock_device.c"],
    "locks": ["lock_stress.c"],
}


def run(program, threads=1):
    settings = {"GPUOPT_THREADS": str(threads), "ASAN_OPTIONS": "detect_stack_use_after_return=1"}
    environment = {**os.environ, **settings}
    return subprocess.run([program], env=environment, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module", params=BUILDS)
def link(request, cc):
    flags = ["-g", "-pthread", *BUILDS[request.param]]
    core = cc(*flags, "-r", "-nostdlib", *CORE)
    return lambda *sources: cc(*flags, core, *sources)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_core_is_clean(link, name):
    program = link(*PROGRAMS[name])
    for threads in (1, 2, 16):
        done = run(program, threads)
        assert (threads, done.returncode, done.stdout, done.stderr) == (threads, 0, "ok\n", "")


@pytest.mark.parametrize(
    ("build", "finding"), [("thread", "data race"), ("address", "heap-buffer-overflow")]
)
def test_the_sanitizers_work(cc, build, finding):
    done = run(cc("-pthread", *BUILDS[build], "unsound.c"))
    assert done.returncode and finding in done.stderr
