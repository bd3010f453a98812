"""`print` and f-strings, beside Python's own."""

import math
import random
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, Task, f32, f64, i8, i32, i64, u8, u64

on_the_host = pytest.mark.parametrize("device", ["cpu", "interp"])


class Point(NamedTuple):
    x: int
    y: float


ORIGIN = Point(1, 2.5)


def test_every_kind_of_value(device, printed):
    @dfssl.program
    def show(n: i32, x: f32, big: u64, small: i8, name: str, xs: Buffer[f32], codes: Buffer[u8]):
        print(n, x, f64(x), big, small, u8(small), n > 0, n < 0, name)
        print(3, 2.0, 10**30, f32(0.1), True, None, "{é} 100%", ORIGIN)
        print((n, (x, name)), (n,), (), [n, 2])
        xs.map(lambda x: x * 2)
        print(xs, xs + 2, xs + 3, codes, Buffer[i8](-1, small), Buffer(n > 0, n < 0))
        print()
        print(n, n, n, sep="", end="")
        print(n, name, sep=name, end=f"<{n}>\n", flush=n > 0)
        print(n, n, sep=None, end=None)

    arguments = 42, 0.1, 2**64 - 1, -128, "größe", np.float32([0.05, 1e16, 1.5]), np.uint8([255, 0])
    assert printed(show.compile(device=device), *arguments) == [
        "42 0.1 0.10000000149011612 18446744073709551615 -128 128 true false größe",
        f"3 2.0 {10**30} 0.1 true None {{é}} 100% Point(1, 2.5)",
        "(42, (0.1, größe)) (42,) () [42, 2]",
        "[0.1, 2e+16, 3.0] [3.0] [] [255, 0] [-1, -128] [true, false]",
        "",
        "42424242größegröße<42>",
        "42 42",
    ]


def _line(n, x, name):
    width = 9
    print(f"{n=} {x = :.2f} {n!r:>6}|{name:é^9}|{name:.2}|{'a'!r} {{}} {x:{width}.{2}e} {n > 0:d}")
    kept = f"{name}:{n:04}" if n > 0 else "none"
    print(f"{kept:>12}|{f'{n:x}':>4}|{x!s:.3}|{format(n, '+')}", str(x), kept)


@on_the_host
def test_the_parts_of_an_f_string(device, printed):
    @dfssl.program
    def show(n: i64, x: f64, name: str):
        _line(n, x, name)

    for arguments in (255, 2.675, "größe"), (-1, 1e100, ""), (7, -0.0, "long" * 300):
        assert printed(show.compile(device=device), *arguments) == printed(_line, *arguments)


def _specifications(kind, count):
    parts = (
        ["", "", "", "<", ">", "^", "=", "é^", "0=", "0>", "_="],
        ["", "", "+", "-", " "],
        ["", "", "z"],
        ["", "", "#"],
        ["", "", "0"],
        ["", "1", "8", "12", "25"],
        ["", "", ",", "_"],
        ["", "", ".0", ".1", ".3", ".17", ".30"],
        ["", "", *"bdoxXeEfFgG%"],
    )
    choose, found = random.Random(0).choice, ["", ".999f", "999"]
    while len(found) < count:
        try:
            format(kind(), specification := "".join(map(choose, parts)))
        except ValueError:
            continue
        found.append(specification)
    return tuple(found)


FLOATS = [0.0, -0.0, 0.5, -2.5, 1e-4, -1e-5, 9.9999995, 999999.5, 1e15, 1e16, 1e23, 123456789.125]
FLOATS += [5e-324, sys.float_info.max, math.inf, -math.inf, math.nan]
INTEGERS = [0, 1, -1, 255, 1000, -123456, 2**63 - 1, -(2**63)]


def test_specifications(printed):
    of_floats, of_integers = _specifications(float, 120), _specifications(int, 80)

    def show(xs: Buffer[f64], ns: Buffer[i64]):
        for x in xs:
            print(*[f"{x:{specification}}" for specification in of_floats], sep="\n")
        for n in ns:
            print(*[f"{n:{specification}}" for specification in of_integers], sep="\n")

    compiled = dfssl.program(show).compile(device="cpu")
    assert printed(compiled, FLOATS, INTEGERS) == printed(show, FLOATS, INTEGERS)


def test_shortest_digits(printed):
    @dfssl.program
    def show(singles: Buffer[f32], doubles: Buffer[f64]):
        print(singles)
        print(doubles)

    noise = np.random.default_rng(0).bytes(40_000)
    singles = np.append(np.frombuffer(noise, f32), f32(2) ** np.arange(-149, 128, dtype=f32))
    doubles = np.append(np.frombuffer(noise, f64), 2.0 ** np.arange(-1074, 1024))
    expected = [str([float(str(x)) for x in singles]), str(doubles.tolist())]
    assert printed(show.compile(device="cpu"), singles, doubles) == expected


def test_order(device, printed):
    @dfssl.program
    def show(xs: Buffer[i32]):
        before = f"{xs}"
        for i in range(len(xs)):
            label = f"task {i}"
            with Task(xs[i])(InOut):
                xs[i] += 1
                print(label, xs[i])
            print("made", i)
        with Task(xs)(In(2)):
            print(xs[:2], before)

        def noisy(x):
            print(x, end=" ")
            return x

        xs.map(noisy)

    start = list(range(50))
    turns = [line for i in start for line in (f"task {i} {i + 1}", f"made {i}")]
    expected = [*turns, f"[1, 2] {start}", "".join(f"{i + 1} " for i in start)]
    assert printed(show.compile(device=device), np.int32(start)) == expected


def test_a_line_is_one_op_and_takes_no_memory():
    @dfssl.program
    def show(n: i32, x: f32):
        print(f"step {n:3}: {x:.3f}", 2 * 21, (n, x))

    text = show.compile(device="cpu").ir(after="optimize")
    assert 'text.show "step {:3}: {:.3f} 42 ({}, {})\\n"' in text.replace("\\0A", "\\n")
    assert text.count("text.") == 1


@pytest.mark.thorough
def test_flush_reaches_a_pipe_while_the_program_runs(tmp_path):
    (tmp_path / "ask.py").write_text(
        "from gpuopt import dfssl\n@dfssl.program\ndef ask():\n"
        "    print('number?', flush=True)\n"
        "    print(2 * dfssl.FileIn('/dev/stdin').get(dfssl.i32))\n"
        "ask.compile(device='cpu')()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", "60", sys.executable, tmp_path / "ask.py"], **pipes) as child:
        assert child.stdout.readline() == "number?\n"
        print(21, file=child.stdin, flush=True)
        assert child.stdout.readline() == "42\n"


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda n, x, s, b: print(f"{x:d}"), "'d' does not suit a float"),
        (lambda n, x, s, b: print(f"{n:.2}"), "does not suit an integer"),
        (lambda n, x, s, b: print(f"{s:+}"), "does not suit a string"),
        (lambda n, x, s, b: print(f"{n:n}"), "'n' is not supported"),
        (lambda n, x, s, b: print(f"{x:1000}"), "at most 999"),
        (lambda n, x, s, b: print(f"{x:{n}}"), "must be known when it is compiled"),
        (lambda n, x, s, b: print(f"{b:5}"), r"a Buffer\[i32\] takes no format"),
        (lambda n, x, s, b: print(f"{s!r}"), "must be a constant str"),
        (lambda n, x, s, b: print(n, sep=1), "sep must be None or a str"),
        (lambda n, x, s, b: print(n, file=None), "wrong arguments for print.*file"),
        (lambda n, x, s, b: print(len), "cannot be shown"),
        (lambda n, x, s, b: print("\ud800"), "lone surrogate"),
        (lambda n, x, s, b: print(s + "\ud800"), "lone surrogate"),
        (lambda n, x, s, b: dfssl.FileIn("\udc80"), "lone surrogate"),
        (lambda n, x, s, b: dfssl.LibFun("\ud800", None, [])(), "there is no C function"),
    ],
)
def test_misuse(misuse, words):
    @dfssl.program
    def show(n: i32, x: f32, s: str, b: Buffer[i32]):
        misuse(n, x, s, b)

    line = misuse.__code__.co_firstlineno
    with pytest.raises(
        gpuopt.CompileError, match=rf"test_printing.py:{line}:\d+: error: .*{words}"
    ):
        show.compile(device="cpu")
