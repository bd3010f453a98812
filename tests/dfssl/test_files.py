"""`FileIn`."""

import os
import re
import signal
import threading
from fractions import Fraction

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import (
    Buffer,
    FileIn,
    In,
    Out,
    Task,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
)

on_the_host = pytest.mark.parametrize("device", ["cpu", "interp"])
TYPES = i8, i16, i32, i64, u8, u16, u32, u64, f32, f64


@dfssl.program
def read_one(path: str, which: i32):
    file = FileIn(path)
    results = [Buffer.alloc(type_, 1) for type_ in TYPES]
    for number, type_ in enumerate(TYPES):
        if which == number:
            results[number][0] = file.get(type_)
    return (*results,)


@pytest.fixture
def read(device, tmp_path):
    def run(content, type_):
        (path := tmp_path / 'größe {0} "%s".txt').write_bytes(content)
        which = TYPES.index(type_)
        return read_one.compile(device=device)(str(path), which)[which][0]

    descriptors = len(os.listdir("/proc/self/fd"))
    yield run
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@on_the_host
def test_integers_up_to_their_limits(read):
    for type_ in TYPES[:8]:
        least, most = np.iinfo(type_).min, np.iinfo(type_).max
        for word in least, most, "+007", "-0":
            assert read(f"{word}".encode(), type_) == int(word)
        for word in least - 1, most + 1, 10**30:
            with pytest.raises(gpuopt.RunError, match=f"'{word}' on line 1 .* does not fit"):
                read(f"{word}".encode(), type_)


@on_the_host
def test_floats_are_rounded_once(read):
    for word in "0.1", "-.5e-3", "5.", "1E+2", "-0", "5e-324", "1e-999", "-Infinity", "inf", "nan":
        assert repr(read(word.encode(), f64).item()) == repr(float(word))
    tie = Fraction(1) + Fraction(1, 2**24)
    digits = f"{tie * 10**24}e-24"
    assert read(digits.encode(), f32) == 1
    assert read(digits.replace("e-24", "00001e-29").encode(), f32) == np.nextafter(f32(1), f32(2))
    for word, type_ in ("1e39", f32), ("-1e309", f64), ("1e99999999999999999999", f32):
        with pytest.raises(gpuopt.RunError, match="does not fit f"):
            read(word.encode(), type_)


@on_the_host
def test_bad_words(read):
    for content, type_, words in [
        (b"\r\n\r \n1.5\n", i32, "'1.5' on line 4 of '.*größe .0. .%s..txt' is not a .* i32"),
        (b"1,2", f32, "'1,2' on line 1 .* is not a number of type f32"),
        (b"\xff\xfe1\0", u8, re.escape(r"'\xff\xfe1\x00'")),
        (b"1\0", f64, re.escape(r"'1\x00'")),
        (b"0" * 5000, i64, r"'0{40}\.\.\.' on"),
        (b" \n", i16, "expected a number of type i16, but '.*' has ended"),
        (b"\xef\xbb\xbf", i16, "has ended"),
        *((word, f64, "is not a number") for word in b"0x10 1_0 1e . - nan(1) infi".split()),
        *((word, i32, "is not a number") for word in b"0x10 1_0 1e3 + --1".split()),
    ]:
        with pytest.raises(gpuopt.RunError, match=rf"(?s)test_files.py:\d+:.*{words}.*file\.get"):
            read(content, type_)


@on_the_host
def test_bad_paths(device, tmp_path):
    run = read_one.compile(device=device)
    for path, words in [
        (tmp_path / "absent", "cannot read '.*absent': No such file"),
        (tmp_path, "Is a directory"),
        ("", "No such file"),
        ("a\0b", "cannot hold a zero"),
    ]:
        with pytest.raises(gpuopt.RunError, match=rf"(?s)test_files.py:\d+:.*{words}.*FileIn"):
            run(str(path), 0)


def read_row(file):
    row = Buffer.alloc(f64, file.get(i32))
    row.map(lambda _: file.get(f64))
    return row


@dfssl.program
def total(path: str):
    return sum(read_row(FileIn(path)))


def test_readers_in_functions_loops_and_tasks(device, tmp_path, monkeypatch):
    @dfssl.program
    def totals(count: i32):
        sums = Buffer.alloc(f64, count)
        for i in range(count):
            with Task(sums[i])(Out):
                file = FileIn(f"part{i % 3}.txt")
                sums[i] = read_row(file)[1] + file.get(u8)
        return sums

    monkeypatch.chdir(tmp_path)
    for i, content in enumerate([b"\xef\xbb\xbf2 0 1\r\n10", b"2\r0\t2\r20\r", b"\n2 0 3\f30 x"]):
        (tmp_path / f"part{i}.txt").write_bytes(content)
    count = 3 if device == "interp" else 3000
    assert totals.compile(device=device)(count).tolist() == [11, 22, 33] * (count // 3)


@on_the_host
def test_a_pipe_that_stays_open(device):
    source, sink = os.pipe()
    content = b"\xef\xbb\xbf3000\n" + b"1234.5 " * 3000 + b"\n"
    os.write(sink, content)
    run, before = total.compile(device=device), len(os.listdir("/proc/self/fd"))
    assert run(f"/dev/fd/{source}") == 1234.5 * 3000
    os.write(sink, b"1 oops\n")
    with pytest.raises(gpuopt.RunError, match="oops"):
        run(f"/dev/fd/{source}")
    assert len(os.listdir("/proc/self/fd")) == before
    os.close(source), os.close(sink)


def test_ctrl_c_ends_the_wait_for_a_word():
    run, (source, sink) = total.compile(device="cpu"), os.pipe()
    timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        run(f"/dev/fd/{source}")
    os.close(source), os.close(sink)


def test_a_file_of_several_chunks(tmp_path):
    count = 1_000_000
    (tmp_path / "large").write_bytes(b"%d " % count + b"        1000000.25\r\n" * count)
    assert total.compile(device="cpu")(str(tmp_path / "large")) == 1000000.25 * count


def test_tasks_read_an_outer_file_in_order(device, tmp_path):
    def fill(xs, file):
        with Task(xs)(Out):
            xs.map(lambda _: file.get(i32))

    @dfssl.program
    def shared(path: str, xs: Buffer[i32]):
        file = FileIn(path)
        for i in range(4):
            with Task(xs[i], file)(Out, In):
                xs[i] = file.get(i32)
        with Task(xs + 4)(Out):
            fill(xs + 4, file)
        return file.get(i32)

    (path := tmp_path / "numbers").write_text("1 2 3 4 5 6 7")
    assert shared.compile(device)(str(path), xs := np.zeros(6, i32)) == 7
    assert xs.tolist() == [1, 2, 3, 4, 5, 6]


def test_misuse():
    @dfssl.program
    def untyped():
        FileIn("numbers").get(str)

    with pytest.raises(
        gpuopt.CompileError, match=r"(?s)test_files.py:\d+:.*a type of number.*\.get"
    ):
        untyped.compile(device="cpu")
    with pytest.raises(gpuopt.CompileError, match="only be made in a program"):
        FileIn("numbers")
