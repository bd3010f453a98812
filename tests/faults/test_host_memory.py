"""When the host has no more to give, that is an error at the line, and the process goes on."""

import os
import re
import resource

import numpy as np
import pytest

import gpuopt
from gpuopt import clop, dfssl
from gpuopt.dfssl import Buffer, i32, i64
from gpuopt.runtime import _native

from ..caps import room

NOBODY = 65534


@pytest.fixture(autouse=True)
def empty_pools():
    _native.trim(None)


# Each needs memory for `n` elements on its second line, and gives n - 1.
GREEDY = {
    "hywar": "let n :: Int64,\n xs = plow (+) (replicate n (div n n)) in xs !! (n - 1) - 1",
    "fugl": """func f(Int64 n -> Int64) {
        let mutable [Int64] xs = [] { for(0, n - 1, func (Int64 i) { push(xs, i) })
        last(xs) } }""",
    "polycute": """struct Node { int 64 key; struct Node ref next; } int 64 F(int 64 n) {
        struct Node ref head; for (int 64 i to n) { struct Node ref node = alloc(struct Node);
            node->key = i; node->next = head; head = node; }
        return head->key; }""",
    "mlir": """func.func @f(%n: index) -> index { %one = arith.constant 1 : index
        %v = memref.alloc(%n) : memref<?xindex> linalg.fill ins(%n: index) outs(%v: memref<?xindex>)
        %half = arith.shrui %n, %one : index
        %x = memref.load %v[%half] : memref<?xindex>
        %last = arith.subi %x, %one : index
        func.return %last : index }""",
}


@pytest.mark.parametrize("language", GREEDY)
def test_a_program_that_wants_too_much(in_child, language):
    run = gpuopt.compile(GREEDY[language], language, device="cpu")

    def check():
        gpuopt.to_device(np.ones(32 << 20, np.uint8), "cpu")  # The copy starts the threads.
        _native.trim(None)
        with room(64):
            for _ in range(2):
                with pytest.raises(gpuopt.RunError, match=r"<string>:2:\d+: error: out of memory"):
                    run(1 << 27)
                assert np.empty(48 << 20, np.uint8).size
                assert run(1000) == 999

    in_child(check)


def test_a_dfssl_buffer(in_child):
    @dfssl.program
    def last(n: i64):
        xs = Buffer.alloc(i32, n)
        xs[n // 2] = 7
        return xs[n - 1]

    def check():
        with room(64):
            with pytest.raises(gpuopt.RunError, match=r"out of memory.*\n.*xs\[n // 2] = 7"):
                run(1 << 27)
            assert run(2) == 7

    run = last.compile("cpu")
    in_child(check)


def test_an_argument_that_has_to_be_copied(in_child):
    xs, out = np.broadcast_to(np.int32(7), 1 << 27), np.zeros(1, np.int32)
    fragment = clop.compile("NDRange(i : 0 .. 1) { out[i] = xs[i]; }", {"xs": xs[:2]}, device="cpu")
    text = "kernel void k(global const int *xs, global int *out) { out[0] = xs[0]; }"
    kernel = gpuopt.compile(text, "opencl", device="cpu")
    kernel(xs[:2], out, global_size=(1,))

    def check():
        for run in (lambda xs: fragment(xs=xs), lambda xs: kernel(xs, out, global_size=(1,))):
            out[0] = 0
            with room(64):
                with pytest.raises(gpuopt.InputError, match=r"'xs'.*memory"):
                    run(xs)
                run(xs[:2])
            assert out[0] == 7

    in_child(check)


def test_a_result_that_has_to_be_converted(in_child):
    text = "\nfunc f(Int n -> [Char]) { list(1, n, func (Int64 i) { 'a' }) }"
    run = gpuopt.compile(text, "fugl", device="cpu")

    def check():
        run(1 << 20)
        with room(96):
            with pytest.raises(gpuopt.RunError, match=r"<string>:2:\d+: error: out of memory"):
                run(72 << 20)
            assert run(3) == "aaa"

    in_child(check)


def test_a_recursion_takes_the_stack_that_there_is(in_child):
    text = "\nfunc f(Int n -> Int) { if n == 0 { 0 } else { (f(n - 1) * 3 + 1) % 7 } }"
    run = gpuopt.compile(text, "fugl", device="cpu")

    def check():
        with room(8), pytest.raises(gpuopt.RunError, match=r":2:\d+: error: out of memory"):
            run(2)
        with room(100):
            assert run(2) == 4
            with pytest.raises(gpuopt.RunError, match=r":2:\d+: error: stack exhausted"):
                run(-1)
            assert np.empty(64 << 20, np.uint8).size

    in_child(check)


@pytest.mark.skipif(_native.thread_count() == 1, reason="one thread starts no others")
def test_threads_that_cannot_start(in_child):
    run = gpuopt.compile("let n :: Int64 in\nsum (map (`mod` 7) [1 .. n])", "hywar", device="cpu")
    n, expected = 7_000_000, 21_000_000

    def check():
        with room(8), pytest.raises(gpuopt.RunError, match=r":2:\d+: error: out of memory"):
            run(n)
        if os.getuid() == 0:
            os.setuid(NOBODY)  # No limit on processes holds for root.
        usual = resource.getrlimit(resource.RLIMIT_NPROC)
        resource.setrlimit(resource.RLIMIT_NPROC, (1, usual[1]))
        with pytest.raises(gpuopt.RunError, match=r":2:\d+: .*refused a thread.*GPUOPT_THREADS"):
            run(n)
        resource.setrlimit(resource.RLIMIT_NPROC, usual)
        with room(24 * _native.thread_count()):
            assert run(n) == expected

    in_child(check)


def test_the_compiler(in_child, own_cache, times):
    def check():
        outcomes = []
        for factor, mebibytes in enumerate([4, 48, 100, 400], 2):
            with room(mebibytes):
                try:
                    outcomes.append(times(factor)(3) == 3 * factor)
                except gpuopt.CompileError as error:
                    outcomes.append(error.message)
        assert outcomes == [*["cannot compile: out of memory"] * 3, True]

    times(1)
    in_child(check)


def test_the_interpreter(in_child):
    run = gpuopt.compile(GREEDY["mlir"], "mlir", device="interp")

    def check():
        for mebibytes, n in ((8, 5), (200, 1 << 26)):
            with room(mebibytes), pytest.raises(gpuopt.RunError, match=r":\d+: .*out of memory"):
                run(n)
        with room(200):
            assert run(5) == 4

    in_child(check)


def test_the_items_of_an_interpreted_group(in_child):
    text = "kernel void k(global int *xs) { barrier(0); xs[get_local_id(0)] = 1; }"
    kernel, xs = gpuopt.compile(text, "opencl", device="interp"), np.zeros(64, np.int32)
    kernel(xs.copy(), global_size=(64,), local_size=(64,))

    def check():
        with room(200), pytest.raises(gpuopt.RunError, match=r":1:\d+: error: out of memory"):
            kernel(xs, global_size=(64,), local_size=(64,))
        kernel(xs, global_size=(64,), local_size=(64,))
        assert xs.all()

    in_child(check)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["gpu-run", "gpu-opt"])
def test_a_command(command, own_cache, tmp_path, monkeypatch, name):
    (tmp_path / "p.hywar").write_text("6 * 7")
    monkeypatch.setenv("GPUOPT_DEVICE", "cpu")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each has a buffer, and NumPy starts many.

    def run(mebibytes, status):
        return command("sh", "-c", f"ulimit -v {mebibytes << 10}; {name} p.hywar", status=status)

    assert re.fullmatch(r"error: cannot .*\n", run(40, 1).stderr)
    assert re.search("42|muli", run(900, 0).stdout)
