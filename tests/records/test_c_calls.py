"""C functions, raw addresses, and the order of output."""

import ctypes
import os
import subprocess
import sys

import pytest

import gpuopt
from gpuopt.dialects import ffi, par, place, text
from gpuopt.dialects.types import f32, f64, i8, i32, i64, index

from .building import compiled, text_of

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")
on_both = pytest.mark.parametrize("device", ["cpu", "interp"])


@on_both
def test_a_variadic_function(device):
    def build(b, n):
        line = b.new(64, 1)
        address, format_ = b.ask(place.PinOp, line), b.c_string("%ld é %.2f %d")
        numbers = [n, b.constant(2.5, f64), b.constant(-7, i32)]
        (length,) = b.c("snprintf", [address, b.index(64), format_, *numbers], i32, fixed=3)
        (difference,) = b.c("strcmp", [address, b.c_string("42 é 2.50 -7")], i32)
        b.insert(place.KeepOp(line.ssa))
        return [
            length,
            difference,
            b.get("byte", line, 0, i8),
            b.emit(ffi.LoadOp(address.ssa, b.index(1).ssa, i8)),
        ]

    assert compiled(text_of(build), device)(42) == (13, 0, ord("4"), ord("2"))


@on_both
def test_names_that_the_compiler_uses_too(device):
    def build(b, n):
        x = n.to(f64)
        narrow, wide = (b.c("abs", [-n.to(i32)], type_)[0] for type_ in (i8, i32))
        (block,) = b.c("calloc", [n, n], index)
        b.c("memcpy", [block, b.c_string("ab"), b.index(2)])
        second = b.emit(ffi.LoadOp(block.ssa, b.index(1).ssa, i8))
        b.c("free", [block])
        same = b.c("exp2", [x], f64)[0].eq(b.math("exp2", x))
        return [narrow, wide, second, same, *b.c("sqrtf", [n.to(f32)], f32)]

    assert compiled(text_of(build), device)(729) == (729 - 768, 729, ord("b"), True, 27)


def test_a_library_function_with_the_symbol_of_one_of_ours(tmp_path):
    (tmp_path / "clash.c").write_text("long f_clash(long n) { return 2 * n; }")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "clash.so", "clash.c"], cwd=tmp_path, check=True
    )
    ctypes.CDLL(tmp_path / "clash.so", ctypes.RTLD_GLOBAL)
    source = """func.func private @clash(%n: i64) -> i64 {
        %twice = ffi.call "f_clash"(%n) : (i64) -> i64
        %again = arith.cmpi slt, %twice, %n : i64
        scf.if %again { %r = func.call @clash(%twice) : (i64) -> i64 }
        func.return %twice : i64
    }
    func.func @main(%n: i64) -> i64 {
        %r = func.call @clash(%n) : (i64) -> i64
        func.return %r : i64
    }"""
    assert compiled(source, "cpu")(21) == 42


@on_both
@pytest.mark.parametrize("name", ["no_such_function", "gpuopt_release", "llvm.trap", ""])
def test_a_missing_function(device, name):
    source = f'func.func @main() {{\n  ffi.call "{name}"() : () -> ()\n  func.return\n}}'
    with pytest.raises(gpuopt.CompileError, match=f":2:3: error: there is no C function '{name}'"):
        compiled(source, device)


@pytest.mark.thorough
@on_both
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_keeps_its_order_through_a_pipe(device, unbuffered, tmp_path):
    def build(b, n):
        with b.for_(0, n) as i:
            b.c("printf", [b.c_string("%ld "), i], i32, fixed=1)
            b.say("ours ")
            b.c("write", [b.constant(1, i32), b.c_string("raw "), b.index(4)], i64)
            b.say("ours\n")
        b.c("puts", [b.c_string("last")], i32)

    (tmp_path / "p.mlir").write_text(text_of(build))
    script = (
        f"import gpuopt; p = gpuopt.load('p.mlir', device='{device}'); print(1); p(2); print(2)"
    )
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert output == b"1\n0 ours raw ours\n1 ours raw ours\nlast\n2\n"


def lines_from_tasks(b, n):
    with b.parallel_for(2000) as i, b.within(par.SpawnOp):
        b.insert(text.BeginOp())
        with b.for_(0, i % 7 * 100):
            b.say("a")
        b.check(i.ne(n), "halfway through a line")
        b.say(".\n")
        b.insert(text.EndOp())


def test_lines_of_different_tasks_stay_apart(capsys):
    program = compiled(text_of(lines_from_tasks), "cpu")
    expected = sorted("a" * (i % 7 * 100) + "." for i in range(2000))
    with pytest.raises(gpuopt.RunError, match="halfway"):
        program(1000)
    assert set(capsys.readouterr().out.splitlines()) <= set(expected)
    program(-1)
    assert sorted(capsys.readouterr().out.splitlines()) == expected


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_unsigned_formats(device, bits):
    source = f"""func.func @main(%x: i{bits}) -> (index, i64, i64, i64) {{
        %n, %a, %b, %c = text.format unsigned %x : i{bits} -> i64, i64, i64
        func.return %n, %a, %b, %c : index, i64, i64, i64
    }}"""
    program = compiled(source, device)
    for x in (0, 7, -1, -(2 ** (bits - 1))):
        length, *words = program(x)
        shown = b"".join(word.to_bytes(8, "little", signed=True) for word in words)[:length]
        assert shown.decode() == str(x % 2**bits)
