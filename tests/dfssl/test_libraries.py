"""`lib`, `include`, `LibFun` and `LibSym`."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import (
    Buffer,
    In,
    InOut,
    LibFun,
    LibSym,
    Task,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    include,
    lib,
    libraries,
    u8,
    u16,
    u32,
    u64,
)

on_the_host = pytest.mark.parametrize("device", ["cpu", "interp"])
HERE = r"test_libraries.py:\d+:\d+: error: "


@pytest.fixture(autouse=True)
def nothing_named():
    libraries._libraries.clear()
    libraries._headers.clear()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp('größe "$x" #'), Path(__file__).with_name("library.c")
    paths = [folder / f"lib{which}.so" for which in (1, 2)]
    for which, path in enumerate(paths, 1):
        options = ["-shared", "-fPIC", "-O2", f"-DWHICH={which}"]
        subprocess.run(["cc", *options, source, "-o", path], check=True)
    return paths


@on_the_host
def test_numbers_and_strings(device, built):
    lib(built[0])
    widened = LibFun("widened", i64, [i8, u8, i16, u16, u32, bool])
    narrowed = [LibFun("same", type_, [u64]) for type_ in (i8, u8, i16, u16, u32, u64, bool)]
    half, after = LibFun("half", f32, [f32]), LibFun("after", str, [str, i8])
    snprintf, atof = (
        LibFun("snprintf", i32, [Buffer[u8], u64, str, f64]),
        LibFun("atof", f64, [str]),
    )

    @dfssl.program
    def call(n: i32, x: u64, name: str):
        text = Buffer.alloc(u8, 4)
        snprintf(text, 4, "%.1f", 2.5)
        strings = after(name, 61), after("a=é", 61), after(None, 0)
        numbers = widened(n, 255, n, 65535, 2**32 - 1, n < 0), half(n), atof(f"{n}.5")
        return numbers, (*[same(x) for same in narrowed],), strings, text

    run = call.compile(device=device)
    numbers, results, strings, text = run(-3, 2**64 - 256 + 129, "ö=1")
    assert numbers == (-3 + 255 - 3 + 65535 + 2**32 - 1 + 1, -1.5, -3.5)
    assert results == (-127, 129, -127, 2**16 - 127, 2**32 - 127, 2**64 - 127, True)
    assert strings == ("=1", "=é", "none") and bytes(text) == b"2.5\0"
    for arguments, words in [
        ((128, 0, "="), "128 is out of range for i8"),
        ((0, 0, "a\0="), "cannot hold a zero"),
        ((0, 0, "a"), "null pointer"),
    ]:
        with pytest.raises(gpuopt.RunError, match=HERE + f".*{words}"):
            run(*arguments)


def test_buffers_between_kernels_and_tasks(device, built):
    lib(built[0])
    add = LibFun("add", None, [i64, Buffer[f32], Buffer[f32]])

    @dfssl.program
    def call(xs: Buffer[f32], n: i32):
        xs.map(lambda x: x * 2)
        add(2 * n - 1, xs, xs + 1)
        for turn in range(3):
            few = Buffer.alloc(f32, 2)
            few[1] = turn
            add(2, None, few)
            xs[turn] += few[1]
            xs.map(lambda x: x + 1)
            with Task(xs, xs + n)(In(n), InOut):
                add(n, xs, xs + n)
        xs.map(lambda x: -x)

    n = 10 if device == "interp" else 2000
    xs = np.ones(2 * n, f32)
    expected = np.cumsum(2 * xs)
    for turn in range(3):
        expected[turn] += turn + 0.5
        expected += 1
        expected[n:] += expected[:n]
    call.compile(device=device)(xs, n)
    np.testing.assert_array_equal(xs, -expected)


@on_the_host
def test_each_function_comes_from_its_own_library(device, built):
    def both():
        return LibFun("which", i32, []), LibFun("rand", i32, [])

    lib(built[0])
    lib("m")  # Through it, dlsym finds the C library's rand.
    first = both()
    lib(built[1])
    second = both()

    @dfssl.program
    def call():
        return first[0](), first[1](), second[0](), second[1]()

    assert call.compile(device=device)() == (1, -1, 2, -2)


def test_saved_ir_runs_alone(built, command, tmp_path):
    which, path = LibFun("which", i32, []), built[1]

    @dfssl.program
    def call():
        lib(path)
        print(which())

    (tmp_path / "saved.mlir").write_text(call.compile(device="cpu").ir())
    assert command("gpu-run", "saved.mlir", "--device", "cpu").stdout == "2\n"


def test_declarations_anywhere_and_before_what_they_need(tmp_path):
    (script := tmp_path / "libscript.so").write_text("/* ld script */ GROUP ( libm.so.6 )")
    frexp, pi = LibFun("frexp", f64, [f64, Buffer[i32]]), LibSym("M_PI", f64)
    include("limits")

    def prepare():
        include("math.h")
        lib(script)

    @dfssl.program
    def call():
        prepare()
        power = Buffer.alloc(i32, 1)
        return frexp(pi, power), power[0], LibFun("cbrt", f64, [f64])(LibSym("CHAR_BIT", u8))

    assert call.compile(device="cpu")() == (*math.frexp(math.pi), 2.0)


HEADER = """#include "inner.h"
enum colour { RED = -2, GREEN, BLUE = RED * INNER };
#define ALL 0xFFFFFFFFFFFFFFFFull
#define LEAST (-9223372036854775807LL - 1)
#define NEAR_A_TIE 1.00000005960464477550L
#define LETTER 'a'
#define WHOLE 3.0
#define HUGE 1e300
#define NAME "text"
#define CALL(x) x
extern int variable;
"""


@pytest.fixture
def header(tmp_path):
    (folder := tmp_path / 'größe "$x" #').mkdir()
    (folder / "inner.h").write_text("#define INNER 21")
    (folder / "my header.h").write_text(HEADER)
    return folder / "my header.h"


def test_symbols(header):
    include("math.h")
    include(header)
    wanted = {"GREEN": i8, "BLUE": f64, "ALL": u64, "LEAST": i64, "NEAR_A_TIE": f32}
    wanted |= {"LETTER": u8, "WHOLE": i32, "INFINITY": f32}
    symbols = tuple(map(LibSym, wanted, wanted.values()))

    @dfssl.program
    def read():
        return symbols

    expected = -1, -42.0, 2**64 - 1, -(2**63), 1 + 2**-23, 97, 3, math.inf
    assert read.compile(device="cpu")() == expected
    assert (int(symbols[0]), float(symbols[1])) == (-1, -42.0)


@pytest.mark.thorough
def test_a_changed_header_is_read_again(header, command, tmp_path):
    (tmp_path / "read.py").write_text(f"""from gpuopt import dfssl
@dfssl.program
def read():
    dfssl.include({str(header)!r})
    return dfssl.LibSym("BLUE", dfssl.i32)
print(read.compile(device="cpu")())""")
    include(header)
    blue = LibSym("BLUE", i32)

    @dfssl.program
    def read():
        return blue

    for inner in 21, 22:
        header.with_name("inner.h").write_text(f"#define INNER {inner}")
        assert read.compile(device="cpu")() == -2 * inner
        assert command(sys.executable, "read.py").stdout == f"{-2 * inner}\n"


def test_headers_that_need_or_clash_with_earlier_ones(tmp_path):
    texts = "#define SIZE 4", "#ifndef SIZE\n#error\n#endif\nenum { A = SIZE };", "enum { A = 9 };"
    symbols = []
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.h").write_text(text)
        include(tmp_path / f"{number}.h")
        symbols.append(LibSym("A", i32))
    assert list(map(int, symbols[1:])) == [4, 9]


def _compile(misuse):
    @dfssl.program
    def call(n: i32, xs: Buffer[f32]):
        misuse(n, xs)

    call.compile(device="cpu")


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda n, xs: LibSym("ALL", i64), "'ALL' is 18446744073709551615, which does not fit i64"),
        (lambda n, xs: LibSym("RED", u32), "does not fit u32"),
        (lambda n, xs: LibSym("NEAR_A_TIE", i32), "does not fit i32"),
        (lambda n, xs: LibSym("HUGE", f32), "does not fit f32"),
        (lambda n, xs: LibSym("NAME", i64), "not a constant number"),
        (lambda n, xs: LibSym("CALL", i64), "not a constant number"),
        (lambda n, xs: LibSym("variable", i32), "not a constant number"),
        (lambda n, xs: LibSym("ABSENT", i32), "no macro or enumerator 'ABSENT'"),
        (lambda n, xs: LibSym("1); int x = (2", i32), "is not the name of a macro"),
        (lambda n, xs: LibSym("RED", int), "write i32 or i64"),
        (lambda n, xs: include("absent.h"), "there is no header 'absent.h'"),
        (lambda n, xs: lib("absent"), "there is no library 'absent'"),
        (lambda n, xs: LibFun("absent", None, [])(), "there is no C function 'absent'"),
        (lambda n, xs: LibFun("abs", i32, i32), "a list of types"),
        (lambda n, xs: LibFun("abs", i32, [None]), "expected a type"),
        (lambda n, xs: LibFun("malloc", Buffer[u8], [u64]), "has no length"),
        (lambda n, xs: LibFun("abs", i32, [i32])(n, n), r"abs\(i32\) takes 1 argument, not 2"),
        (lambda n, xs: LibFun("abs", i32, [i32])(1.5), "has the type i32, and is a float"),
        (lambda n, xs: LibFun("abs", i32, [i32])(2**31), "out of range for i32"),
        (lambda n, xs: LibFun("abs", i32, [i32])(xs), r"and is a Buffer\[f32\]"),
        (lambda n, xs: LibFun("free", None, [Buffer[f64]])(xs), r"Buffer\[f64\], and is a Buf"),
        (lambda n, xs: LibFun("free", None, [Buffer[f32]])(xs[1]), r"b \+ i points to b\[i\]"),
    ],
)
def test_misuse(misuse, words, header):
    include(header)
    where = rf"test_libraries.py:{misuse.__code__.co_firstlineno}:\d+: error: "
    with pytest.raises(gpuopt.CompileError, match=f"{where}.*{words}"):
        _compile(misuse)


def test_a_task_must_declare_what_it_hands_to_c():
    def misuse(n, xs):
        with Task(n)(In):
            LibFun("free", None, [Buffer[f32]])(xs)

    with pytest.raises(gpuopt.CompileError, match=HERE + "this task touches 'xs'"):
        _compile(misuse)


def test_errors_outside_a_program(built, tmp_path, monkeypatch):
    def fails(function, argument, words):
        with pytest.raises(gpuopt.CompileError, match=HERE + f".*{words}"):
            function(argument)

    (tmp_path / "broken.h").write_text("int int;")
    (tmp_path / "needy.h").write_text('#include "absent.h"')
    fails(include, tmp_path / "broken.h", "does not compile: .*broken.h:1")
    fails(include, tmp_path / "needy.h", "does not compile: .*absent.h")
    for name in "", "a\0", "\ud800", "-v", tmp_path, tmp_path / "absent.h":
        fails(include, name, "there is no header")
        fails(lib, name, "there is no library")
    fails(lib, tmp_path / "broken.h", "cannot load the library")
    fails(lib, 5, "expected a name or a path")
    fails(LibFun("abs", i32, [i32]), 1, "can only be called in a program")
    lib(copy := shutil.copy(built[0], tmp_path))
    os.replace(shutil.copy(built[1], tmp_path), copy)
    fails(lib, copy, "has changed since it was loaded")
    monkeypatch.setenv("CC", "absent-cc")
    fails(include, "stdlib.h", "needs a C compiler")
