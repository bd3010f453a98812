"""`comm=` in Python."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpuopt.runtime import devices
from gpuopt.runtime.drivers import Facts

from .cases import FEWER


@pytest.mark.thorough
def test_results_at_1_2_3_and_5_ranks(on_ranks, device):
    on_ranks(5, "results", device, *FEWER.get(device, ()))


@pytest.mark.thorough
def test_errors_reach_all_ranks_and_output_comes_once(on_ranks, device):
    printed = on_ranks(3, "errors+residents+resident_text+output", device)
    assert printed == ["3", "divided", "[12, -8, 14]", "3"]


@pytest.mark.thorough
def test_what_does_not_depend_on_the_device(on_ranks, monkeypatch):
    monkeypatch.delenv("GPUOPT_THREADS", raising=False)
    on_ranks(2, "cores+functions+stages+pieces+out_of_step+alarm+interrupts")


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["argument", "temporary"])
def test_a_rank_that_gives_up_keeps_what_mpi_still_uses(mpiexec, monkeypatch, tmp_path, source):
    monkeypatch.setenv("PYTHONPATH", os.fspath(Path(__file__).parents[1]), prepend=os.pathsep)
    script = "-m", "mpi4py", "-m", "ranks.scenarios", "given_up", source
    assert mpiexec(2, sys.executable, *script, status=None, timeout=120).returncode
    assert (tmp_path / "passed").exists()


@pytest.mark.thorough
def test_mpi_is_called_only_where_it_allows_that():
    script = """if True:
        from concurrent.futures import ThreadPoolExecutor
        import gpuopt, mpi4py
        mpi4py.rc.thread_level = "funneled"
        from mpi4py import MPI

        def load():
            return gpuopt.compile("let n :: Int in n", "hywar", device="cpu", comm=MPI.COMM_WORLD)

        program, pool = load(), ThreadPoolExecutor(1)
        for job in (load, lambda: program(1)):
            print(pool.submit(job).exception().message)
        print(program(7))
        MPI.Finalize()
        program(1)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    *refusals, result = done.stdout.splitlines()
    assert ["MPI serves only the thread" in line for line in refusals] == [True, True]
    assert result == "7" and "DeviceError: error: MPI has not been initialised, or" in done.stderr


@pytest.mark.parametrize(
    ("name", "numbers"), [("cuda", [0, 1, 2, 0]), ("auto", [0, 1, 2, 0]), ("cuda:1", [1] * 4)]
)
def test_ranks_take_the_gpus_in_turn(monkeypatch, name, numbers):
    gpus = [devices.Device(f"cuda:{n}", "cuda", Facts("a mock", True), n) for n in range(3)]
    monkeypatch.setattr(devices.cuda, "survey", lambda: (3, None))
    monkeypatch.setattr(devices, "_accelerators", lambda kind: gpus)
    monkeypatch.setattr(devices, "_accelerator", lambda kind, index: gpus[index])
    assert [devices.in_turn(name, rank).index for rank in range(4)] == numbers
