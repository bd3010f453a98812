"""Tasks and locks at several numbers of threads, each in a process of its own, and interpreted."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt.runtime import _native

pytestmark = pytest.mark.thorough

SOURCE = Path(__file__).with_name("concurrency.pc")
FAULTS = {
    "OwnParkedLock": ((), "deadlock"),
    "SyncWhileParked": ((), "deadlock"),
    "FaultAmongWaiters": ((0,), "division by zero"),
    "FaultBesideEndlessSpawns": ((0,), "division by zero"),
    "FaultBesidePolling": ((0,), "division by zero"),
    "FaultUnderTasks": ((2,), "division by zero"),
}


def collatz_steps(n):
    while n != 1:
        yield n
        n = 3 * n + 1 if n % 2 else n // 2


def balances(n):
    paid = np.bincount([i % 5 for i in range(n)], minlength=5)
    return n - paid + np.bincount([i * i % 3 for i in range(n)], minlength=5)


def check_results(program, n):
    golden = (1 + 5**0.5) / 2
    level = n.bit_length() + 10
    assert program["Fibonacci"](level) == round(golden**level / 5**0.5)
    assert list(program["TasksInLoops"](n)) == [2 * i for i in range(n * n)]
    steps = [at for i in range(n) for at in collatz_steps(i + 1)]
    assert program["OwnVectors"](n) == sum(at + at % 50 + 1 for at in steps)
    assert program["DeepTasks"](n * n) == 2 * n * n
    assert list(program["Transfers"](n * n)) == list(balances(n * n))
    assert list(program["SortedList"](n)) == sorted([-1, n // 2, *range(n)])
    assert program["SecondLocks"](n) == pow(2, 5 * n, 1000003)
    assert program["SpawnWhileParked"]() == 30


def check_fault(program, name, arguments, message):
    with pytest.raises(gpuopt.RunError, match=message) as caught:
        program[name](*arguments)
    line = SOURCE.read_text().splitlines()[caught.value.position.line - 1]
    assert line.endswith(f"// {name}")


def check_threads(threads):
    program = gpuopt.load(SOURCE, device="cpu")
    for _ in range(5):
        check_results(program, 200)
        assert program["AllThreads"]() == 0
        for name, fault in FAULTS.items():
            check_fault(program, name, *fault)
        if threads > 1:
            check_fault(program, "CrossedLocks", (), "deadlock")
    check_fault(program, "Bottomless", (), "stack exhausted")
    if (child := os.fork()) == 0:
        check_results(program, 50)
        os._exit(program["AllThreads"]())
    assert os.waitpid(child, 0)[1] == 0
    counters = _native.counters()
    assert (counters["live_blocks"], counters["leaked_buffers"]) == (0, 0)


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_on_threads(threads):
    environment = {**os.environ, "GPUOPT_THREADS": str(threads)}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", __file__, str(threads)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")


def test_interpreted():
    program = gpuopt.load(SOURCE, device="interp")
    check_results(program, 12)
    for name, fault in FAULTS.items():
        check_fault(program, name, *fault)


if __name__ == "__main__":
    check_threads(int(sys.argv[1]))
