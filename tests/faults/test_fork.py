"""The child of a fork works or is told why not, whatever the other threads were doing."""

import gc
import multiprocessing
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from llvmlite.binding import ffi
from xdsl.passes import ModulePass

import gpuopt
from gpuopt.support import forks

QUOTIENTS = "let xs :: [Int] in plow (+) (map (div 100) xs)"


@contextmanager
def meanwhile(work):
    """Another thread is in `work`, which is given a function to call when it has got there."""
    is_there = threading.Event()
    (thread := threading.Thread(target=work, args=[is_there.set], daemon=True)).start()
    assert is_there.wait(120)
    yield
    thread.join(120)
    assert not thread.is_alive()


def pausing(arrive, wait):
    class Pausing(ModulePass):
        name = "pausing"

        def apply(self, ctx, op):
            arrive()
            wait()

    return gpuopt.before("optimize", Pausing())


def test_during_a_compilation(in_child, own_cache, times):
    def check():
        assert times(3)(5) == 15
        assert gc.isenabled() and sys.getrecursionlimit() == limit

    limit = sys.getrecursionlimit()
    with meanwhile(lambda arrive: times(2, passes=pausing(arrive, lambda: time.sleep(0.1)))):
        in_child(check)


def test_during_a_compilation_that_takes_too_long(in_child, own_cache, monkeypatch, times):
    def check():
        assert earlier(5) == 20
        with pytest.raises(gpuopt.CompileError, match="forked while another thread was compiling"):
            times(3)

    monkeypatch.setattr(forks, "_PATIENCE_SECONDS", 0.01)
    earlier, has_forked = times(4), threading.Event()
    with meanwhile(lambda arrive: times(2, passes=pausing(arrive, has_forked.wait))):
        try:
            in_child(check)
        finally:
            has_forked.set()


def test_within_a_pass(in_child, times):
    def check():
        assert times(3, "interp")(5) == 15

    assert times(2, passes=pausing(lambda: in_child(check), lambda: None))(5) == 10


def test_while_another_thread_is_in_llvm(in_child, times):
    def stay(arrive):
        with ffi.lib._lock:
            arrive()
            time.sleep(0.1)

    def check():
        assert times(2)(5) == 10

    times(2)
    with meanwhile(stay):
        in_child(check)


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_during_calls(in_child, device):
    text = """int 64 Run(int 32 n) {
        int 64 lock x = 0;
        int 32 [] v = int 32 [n];
        sync for (int 32 i to n) spawn { v[i] = i; atomic x = (x + v[i]) % 1000003; }
        return x;
    }"""
    run, n = gpuopt.compile(text, "polycute", device=device), 20_000 if device == "cpu" else 100
    is_enough, limit = threading.Event(), sys.getrecursionlimit()

    def check():
        assert run(n) == sum(range(n)) % 1000003

    def call(arrive):
        while not is_enough.is_set():
            check()
            arrive()

    def check_child():
        check()
        assert sys.getrecursionlimit() == limit

    with meanwhile(call):
        try:
            for _ in range(5):
                in_child(check_child)
        finally:
            is_enough.set()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_pool_gives_results_and_errors(monkeypatch):
    program, xs = gpuopt.compile(QUOTIENTS, "hywar", device="cpu"), np.arange(1, 200_000)
    program(xs)
    monkeypatch.setattr(gpuopt, "in_pool", lambda xs: program(xs), raising=False)
    gpuopt.in_pool.__module__, gpuopt.in_pool.__qualname__ = "gpuopt", "in_pool"
    with multiprocessing.get_context("fork").Pool(2) as pool:
        result, fault = (pool.apply_async(gpuopt.in_pool, [each]) for each in (xs, [0]))
        np.testing.assert_array_equal(result.get(120), (100 // xs).cumsum())
        with pytest.raises(gpuopt.RunError, match=r"<string>:1:\d+: .*division by zero\nlet xs"):
            fault.get(120)


@pytest.mark.parametrize(
    "device",
    [
        pytest.param("opencl", marks=pytest.mark.thorough),
        pytest.param("cuda", marks=pytest.mark.cuda),
    ],
)
def test_after_a_device_was_opened(in_child, times, device):
    held = {"run": gpuopt.compile(QUOTIENTS, "hywar", device=device)}
    held["xs"] = gpuopt.to_device(np.array([50, 20], np.int32), device)
    assert held["run"](held["xs"]).numpy().tolist() == [2, 7]

    def check():
        for use in (
            lambda: held["run"]([1]),
            lambda: held["xs"].numpy(),
            lambda: gpuopt.zeros(5, np.int32, device),
            lambda: gpuopt.compile(QUOTIENTS, "hywar", device=device)([1]),
        ):
            with pytest.raises(gpuopt.DeviceError, match="forked"):
                use()
        held["run"].device.trim()
        held.clear()
        assert times(2)(5) == 10

    in_child(check)
    assert held["run"](held["xs"]).numpy().tolist() == [2, 7]
