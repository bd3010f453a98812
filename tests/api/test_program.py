"""`load`, `compile` and `Program`."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gpuopt
from gpuopt.driver import expand
from gpuopt.passes.optional import OPTIONAL
from gpuopt.registry import find_passes

SOURCE = """let xs :: [Int],
    scale :: [Int] -> Int -> [Int],
    scale ys k = map (* k) ys
in plow (+) (scale xs 2)"""


@pytest.fixture(scope="module")
def program(device):
    return gpuopt.compile(SOURCE, language="hywar", device=device)


def test_entry_points(program):
    assert program([1, 2, 3]).tolist() == [2, 6, 12]
    assert program(xs=[5]).tolist() == [10]
    assert program["scale"]([1, 2], 3).tolist() == [3, 6]
    assert program["scale"] is program["scale"]
    assert "scale" in program
    with pytest.raises(gpuopt.CompileError, match=r"no function 'scael'.*scale"):
        program["scael"]


@pytest.mark.parametrize("after", [None, "select-entry", "optimize", "last"])
@pytest.mark.compiled
def test_printed_ir_runs(program, device, after):
    text = program.ir(after={"last": f"lower-to-{device}"}.get(after, after))
    assert gpuopt.compile(text, language="mlir", device=device)([1, 2]).tolist() == [2, 6]


def test_ir_after_a_pass_that_does_not_run(program):
    with pytest.raises(gpuopt.CompileError, match=r"no pass 'nothing'.*optimize"):
        program.ir(after="nothing")


def test_emit(program):
    assert "define " in program.emit("llvm-ir")
    assert f".target {program.device.arch or 'sm_90'}" in program.emit("ptx")
    assert ".target sm_80" in program.emit("ptx{arch=sm_80}")


def test_checks_can_be_dropped():
    def emitted(**options):
        source = "let a :: Int, b :: Int in quot a b"
        return gpuopt.compile(source, language="hywar", **options).ir(after="optimize")

    assert "check" in emitted()
    assert "check" not in emitted(checks=False)


def test_load_takes_the_language_from_the_extension(tmp_path):
    for name in "p.hywar", "p.txt":
        (tmp_path / name).write_text(SOURCE)
    assert gpuopt.load(tmp_path / "p.hywar", entry="scale")([1], 5).tolist() == [5]
    assert gpuopt.load(tmp_path / "p.txt", language="hywar")([1]).tolist() == [2]
    with pytest.raises(gpuopt.CompileError, match="cannot tell the language"):
        gpuopt.load(tmp_path / "p.txt")
    with pytest.raises(gpuopt.CompileError, match="cannot read"):
        gpuopt.load(tmp_path / "none.hywar")


@pytest.mark.parametrize(
    ("source", "language", "message"),
    [
        ("let x :: Int\r\nin y", "hywar", r"^<string>:2:4: error: .*\nin y\n   \^$"),
        (b"\xef\xbb\xbf1 +\r \xc3\xa9\xff", "hywar", r"^<string>:2:3: error: byte 0xff"),
        ("1".encode("utf-16"), "hywar", "UTF-16"),
        (" " * 2**21 + "1", "hywar", "limit of 2 MiB"),
        ("1", "haywar", "did you mean 'hywar'"),
        ("\n%x = arith.addi", "mlir", "^<string>:2:"),
        ("func.func @f() -> i32 {\n func.return\n}", "mlir", "^<string>:2:2: error: 'func.return'"),
        ("%x = arith.constant " + "[" * 200_000, "mlir", "nested too deeply"),
    ],
    ids=["quoted", "not-utf-8", "utf-16", "large", "language", "syntax", "invalid", "deep"],
)
def test_compile_errors(source, language, message):
    with pytest.raises(gpuopt.CompileError, match=message):
        gpuopt.compile(source, language=language)


def test_compiling_from_many_threads_leaves_the_interpreter_as_it_was():
    def add(k):
        return gpuopt.compile(f"let x :: Int in x + {k}", language="hywar")(100)

    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add, range(8))) == list(range(100, 108))
    assert sys.getrecursionlimit() == limit
    assert gc.isenabled()


def test_every_public_name_exists():
    assert [getattr(gpuopt, name).__name__ for name in gpuopt.__all__] == gpuopt.__all__
    assert not hasattr(gpuopt, "nothing")


def test_without_optimization_nothing_is_fused(device):
    text = "let xs :: [Int] in sum (map (* 3) (filter even xs))"
    program = gpuopt.compile(text, "hywar", device=device, optimize=False)
    assert program([1, 2, 3, 4]) == 18
    assert not any("fused" in remark.message for remark in program.remarks)


def test_a_pass_can_be_put_beside_one_that_is_left_out():
    passes = [gpuopt.after("fuse", "fuse")]
    text = "let xs :: [Int] in sum (map (* 3) xs)"
    program = gpuopt.compile(text, "hywar", device="cpu", optimize=False, passes=passes)
    assert any("fused" in remark.message for remark in program.remarks)


def test_every_optional_pass_is_in_a_pipeline():
    pipelines = find_passes("lower-to-cpu,lower-to-cuda,lower-to-opencl")
    assert {pass_.name for pass_ in expand(pipelines)} >= OPTIONAL


def test_an_empty_result_may_be_too_large_for_numpy(device):
    text = """func.func @f(%n: index) -> memref<0x?xf64> {
        %m = memref.alloc(%n) : memref<0x?xf64>
        func.return %m : memref<0x?xf64>
    }"""
    program = gpuopt.compile(text, "mlir", device=device)
    assert program(2**59).shape == (0, 2**59)
    with pytest.raises(gpuopt.RunError, match=r":1:1: error: .*the result does not fit"):
        program(2**60)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gpuopt.compile(Path("a.hywar"), "hywar"), r"load\(\) takes a path"),
        (lambda: gpuopt.compile(SOURCE, 3), "language= is a name"),
        (lambda: gpuopt.compile(SOURCE, "hywar", device="interp")[0], "no function '0'"),
    ],
)
def test_a_mistake_in_a_call_is_named(mistake, message):
    with pytest.raises(gpuopt.Error, match=message):
        mistake()


@pytest.mark.parametrize("path", ["a\0.hywar", "\ud800.hywar", 3])
def test_what_cannot_be_a_path_is_refused(path):
    for use in (
        gpuopt.load,
        gpuopt.load_plugin,
        gpuopt.compile("1", "hywar", device="interp").explore,
        lambda folder: gpuopt.compile('#include "a.h"', "opencl", include_dirs=[folder]),
    ):
        with pytest.raises(gpuopt.InputError, match=r"not a path|list of paths"):
            use(path)


@pytest.mark.thorough
def test_a_function_of_very_many_checks():
    """LLVM optimises it with other options than it does a short one."""
    terms = " + ".join(f"xs !! (k * {n})" for n in range(1, 451))
    program = gpuopt.compile(f"let xs :: [Int], k :: Int in {terms}", "hywar", device="cpu")
    assert program(range(901), 2) == sum(range(2, 901, 2))
    with pytest.raises(gpuopt.RunError, match="index 900 is out of range"):
        program(range(900), 2)
