"""Ctrl-C ends whatever is going on. Python stays usable, and a command leaves nothing behind."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from xdsl.passes import ModulePass

import gpuopt
from gpuopt import clop, dfssl
from gpuopt.dfssl import Buffer, InOut, Task, i64
from gpuopt.runtime import _native

AGES = 2**62
SHARED = """
int 64 Steps(int 64 x) {
    int 64 steps = 0;
    while (x != 1) { x = x % 2 ? 3 * x + 1 : x / 2; steps++; }
    return steps;
}
int 64 Tree(int 64 n) { return n < 2 ? n : (Tree(n - 1) * 3 + Tree(n - 2)) % 1001; }
"""
# Each with an `n` for which it takes ages, and its result for n = 3.
POLYCUTE = {
    "while": ("return Steps(n);", 0, 7),
    "for": ("int 64 x = 0; for (int 64 i to n) x = (x * 5 + i) % 11; return x;", AGES, 7),
    "nest": (
        "int 64 x = 0; for (int 64 i to n) for (int 64 j to i % 9) x = (x * 5 + 1) % 99; return x;",
        AGES,
        31,
    ),
    "recursion": ("return Tree(n);", 200, 10),
    "parallel loop": (
        "int 64 lock x = 0; sync for (int 64 i to n) spawn x += i * i % 7; return x;",
        2**50,
        5,
    ),
    "elements": (
        """int 64 [] v = int 64 [n + 999];
        sync for (int 64 i to length(v)) spawn v[i] = Steps(n + i);
        return v[0];""",
        -500,
        7,
    ),
    "tasks": ("int 64 a, b; sync { spawn a = Tree(n); b = Tree(n); } return a + b;", 200, 20),
    "locks": (
        """int 64 lock x = n;
        sync { spawn atomic x = Steps(x); spawn atomic x = Steps(x); }
        return x;""",
        0,
        16,
    ),
}


def interrupt(function, *arguments):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        function(*arguments)


@pytest.mark.parametrize("case", POLYCUTE)
def test_a_call_that_takes_ages(in_child, case):
    body, ages, expected = POLYCUTE[case]
    text = f"{SHARED} int 64 Run(int 64 n) {{ {body} }}"
    run = gpuopt.compile(text, "polycute", device="cpu", entry="Run")

    def check():
        blocks = _native.counters()["live_blocks"]
        interrupt(run, ages)
        assert run(3) == expected
        assert _native.counters()["live_blocks"] == blocks

    in_child(check)


def test_a_tail_call_in_each_element(in_child):
    text = "let xs :: [Int], odd1 k = if k == 1 then k else odd1 (k + 2) in map odd1 xs"
    run = gpuopt.compile(text, "hywar", device="cpu")
    in_child(lambda: interrupt(run, np.zeros(1000, np.int32)))
    assert run([-5, 1]).tolist() == [1, 1]


def test_an_item_that_is_stopped_stores_nothing(in_child):
    source = "NDRange(i : 0 .. 64) { long x = xs[i]; while (x != 1) x += 2; xs[i] = 7 / x; }"
    xs = np.full(64, 2)
    run = clop.compile(source, {"xs": xs}, device="cpu")

    def check():
        interrupt(run)
        assert (xs == 2).all()

    in_child(check)


def test_tasks_with_dependences(in_child):
    @dfssl.program
    def stir(xs: Buffer[i64], n: i64):
        for _ in range(20):
            with Task(xs)(InOut):
                while xs[0] != n:
                    xs[0] = (xs[0] + 1) % 10

    run, xs = stir.compile("cpu"), np.zeros(1, np.int64)

    def check():
        interrupt(run, xs, 10)
        run(xs, 4)
        assert xs[0] == 4

    in_child(check)


def test_a_fault_stops_a_task_that_would_never_end(in_child):
    text = f"""{SHARED} void Run(int 64 n) {{
        int 64 [] v = {{1, 2}};
        sync {{ spawn v[0] = Steps(n); spawn v[1] = v[Tree(27) + 2]; }}
        print(v);
    }}"""
    run = gpuopt.compile(text, "polycute", device="cpu", entry="Run")

    def check():
        with pytest.raises(gpuopt.RunError, match="out of range"):
            run(0)

    if _native.thread_count() == 1:
        pytest.skip("one thread runs the tasks in order")
    in_child(check)


@pytest.mark.parametrize(("start", "step"), [(-5, 1), (2**31 - 3 * 2**21, 3), (-(2**31), 2047)])
def test_strips_leave_out_no_turn(start, step):
    text = """func.func @f(%start: i32, %stop: i32, %step: i32) -> i64 {
        %zero = arith.constant 0 : i64
        %sum = scf.for %i = %start to %stop step %step iter_args(%s = %zero) -> i64 : i32 {
            %wide = arith.extsi %i : i32 to i64
            %t = arith.addi %s, %wide : i64
            scf.yield %t : i64
        }
        func.return %sum : i64
    }"""
    run = gpuopt.compile(text, "mlir", device="cpu")
    for turns in (-3, 0, 1, 2**20 - 1, 2**20, 2**20 + 1, 2**21 - 2):
        stop = max(start + turns * step, -(2**31))
        assert run(start, stop, step) == np.arange(start, stop, step).sum()


def test_a_handler_of_the_user_lets_the_call_go_on(in_child):
    run = gpuopt.compile(SHARED, "polycute", device="cpu", entry="Tree")
    trees = [0, 1]
    while len(trees) <= 36:
        trees.append((trees[-1] * 3 + trees[-2]) % 1001)

    def check():
        heard = []
        signal.signal(signal.SIGINT, lambda *_: heard.append(True))
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()
        while not heard:
            assert run(36) == trees[36]

    in_child(check)


def test_a_compilation_is_abandoned(in_child, times):
    has_returned, later = threading.Event(), []

    class Interrupting(ModulePass):
        name = "interrupting"

        def apply(self, ctx, op):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            has_returned.wait()

    class Later(ModulePass):
        name = "later"

        def apply(self, ctx, op):
            later.append(op)

    def check():
        limit = sys.getrecursionlimit()
        with pytest.raises(KeyboardInterrupt):
            times(2, passes=gpuopt.before("optimize", Interrupting(), Later()))
        has_returned.set()
        assert times(3, "interp")(5) == 15
        while sys.getrecursionlimit() != limit:
            time.sleep(0.01)
        assert gc.isenabled() and not later

    in_child(check)


# It comes when the command first imports that module, or replaces its output with the draft.
AT_EVENT = """import os, runpy, shutil, signal, sys
_, event, subject, *sys.argv = sys.argv
def hook(name, arguments):
    if name == event and any(str(each).endswith(subject) for each in arguments[:2]):
        os.kill(os.getpid(), signal.SIGINT)
        signal.pause()
sys.addaudithook(hook)
runpy.run_path(shutil.which(sys.argv[0]), run_name="__main__")"""


@pytest.mark.parametrize(
    ("event", "subject", "words"),
    [
        ("import", "argparse", "gpu-run p.hywar"),
        ("import", "argparse", "gpu-opt p.hywar"),
        ("import", "argparse", "gpu-build p.hywar -o out.npy"),
        ("import", "argparse", "gpu-update-checks p.hywar"),
        *(
            pytest.param(*case, marks=pytest.mark.thorough)
            for case in [
                ("import", "gpuopt.compiler", "gpu-run p.hywar --device=cpu"),
                ("os.rename", "out.npy", "gpu-run p.hywar --device=cpu -o out.npy"),
                ("os.rename", "out.npy", "gpu-opt p.hywar -o out.npy"),
            ]
        ),
    ],
)
def test_a_command(own_cache, tmp_path, event, subject, words):
    (folder := tmp_path / "work").mkdir()
    (folder / "p.hywar").write_text("[1, 2]")
    (folder / "out.npy").write_text("old")
    script = [sys.executable, "-c", AT_EVENT, event, subject, *words.split()]
    done = subprocess.run(script, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")
    assert sorted(os.listdir(folder)) == ["out.npy", "p.hywar"]
    assert (folder / "out.npy").read_text() == "old"


@pytest.mark.thorough
def test_a_build_whose_worker_is_killed(command, own_cache, tmp_path, monkeypatch):
    (tmp_path / "p.hywar").write_text("[1, 2]")
    (tmp_path / "cc").write_text("#!/bin/sh\nkill -KILL $PPID\n")
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("CC", "./cc")
    done = command("gpu-build", "p.hywar", "-op", "--device=cpu", status=1, timeout=120)
    assert "was killed" in done.stderr
