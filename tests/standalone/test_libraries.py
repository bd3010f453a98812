"""`gpu-build --emit lib`, and clients in C and in C++."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
WARNINGS = "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"
CLIENTS = {
    "C": ("cc", "-std=c99", HERE / "client.c"),
    "C++": ("c++", "-std=c++17", HERE / "client.cpp"),
}
LANGUAGES = ["C", pytest.param("C++", marks=pytest.mark.needs("c++"))]


@pytest.fixture(scope="module")
def client(built, sanitizers, tmp_path_factory):
    made = {}

    def link(language, suffix, sanitized):
        devices = {"quotients.hywar": "auto", "kernels.cl": "auto", "values.fugl": "cpu"}
        libraries = [
            built(
                HERE / file,
                "--emit=lib",
                f"--device={device}",
                name=f"lib{Path(file).stem}{suffix}",
                sanitized=sanitized,
            )
            for file, device in devices.items()
        ]
        program = tmp_path_factory.mktemp("client") / "client"
        flags = [*(f"-I{library.parent}" for library in libraries), *sanitizers * sanitized]
        subprocess.run(
            [*CLIENTS[language], *flags, *libraries, "-pthread", "-lm", "-ldl", "-o", program],
            check=True,
        )
        return program

    return lambda *key: made.get(key) or made.setdefault(key, link(*key))


@pytest.mark.thorough
@pytest.mark.parametrize("language", LANGUAGES)
def test_shared_libraries(client, run, language, device):
    done = run(client(language, ".so", False), device)
    assert done.stdout == f"before\nhello, {language}\nafter\n"


@pytest.mark.thorough
@pytest.mark.parametrize("language", LANGUAGES)
def test_static_libraries_under_the_sanitizers(client, run, language, device):
    # The drivers keep memory to the end, and CUDA's needs the addresses that ASan would reserve.
    options = "" if device == "cpu" else "detect_leaks=0:protect_shadow_gap=0"
    done = run(client(language, ".a", True), device, env={"ASAN_OPTIONS": options})
    assert done.stdout == f"before\nhello, {language}\nafter\n"


def test_only_its_own_functions_are_exported(built, run):
    library = built(
        HERE / "quotients.hywar",
        "--emit=lib",
        "--device=auto",
        name="libquotients.so",
        sanitized=False,
    )
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    services = "error", "free", "private_call", "program", "use_device"
    assert exported == [f"quotients_{name}" for name in services]


def test_a_language_that_loads_libraries_can_call_it(built):
    library = ctypes.CDLL(
        built(
            HERE / "values.fugl", "--emit=lib", "--device=cpu", name="libvalues.so", sanitized=False
        )
    )
    quotient = ctypes.c_int32()
    assert library.values_free_(-7, 2, ctypes.byref(quotient)) == 0
    assert quotient.value == -3


AWKWARD = """
type std { Int class, Int class_, Int EOF, Int ENOENT, Int L_tmpnam, Int BIG_ENDIAN }
type int32_t { std std, [Int] new }
func create(int32_t result, [Int] xs, Int xs_length, Int call, Int __x, Int linux) { result }
func error(-> Int) { 1 }
func use_device(-> Int) { 2 }
func main(-> Int) { 3 }
func größe(Int range, Int SIZE_MAX -> Int) { range / SIZE_MAX }
namespace a { func b(-> Int) { 4 } }
func a_b(-> Int) { 5 }
"""


@pytest.mark.thorough
@pytest.mark.needs("c++")
@pytest.mark.parametrize("name", ["pthread", "index", "9 lives.2", "tm"])
def test_no_name_clashes_with_one_of_c(run, tmp_path, name):
    folder = tmp_path / 'a*/*b "??/\n'
    folder.mkdir(parents=True)
    (folder / "awkward.fugl").write_text(AWKWARD)
    run(
        "gpu-build",
        folder / "awkward.fugl",
        "-o",
        f"lib{name}.so",
        "--emit=lib",
        "--device=cpu",
        "--cpu=native",
    )
    system = "".join(
        f"#include <{h}.h>\n" for h in ("errno", "math", "pthread", "stdio", "strings")
    )
    for compiler, language, suffix in ("cc", "c", "h"), ("c++", "c++", "hpp"):
        text = f'{system}#include "{name}.{suffix}"\n#include "{name}.{suffix}"\n'
        run(compiler, "-fsyntax-only", *WARNINGS, "-x", language, "-", input=text)
    functions = re.findall(
        r"gpuopt_code (\w+)\(int32_t \*result\)", (tmp_path / f"{name}.h").read_text()
    )
    library, results = ctypes.CDLL(os.fspath(tmp_path / f"lib{name}.so")), []
    for function in functions:
        result = ctypes.c_int32()
        assert library[function](ctypes.byref(result)) == 0
        results.append(result.value)
    assert sorted(results) == [1, 2, 3, 4, 5]


@pytest.mark.thorough
def test_entries_can_be_chosen(built):
    library = built(
        HERE / "values.fugl",
        "--emit=lib",
        "--device=cpu",
        "--entry=ints",
        "--entry=depth",
        name="v",
    )
    declared = re.findall(r"gpuopt_code v_(\w+)", library.with_suffix(".h").read_text())
    assert declared == ["use_device", "private_call", "ints", "depth"]


@pytest.mark.thorough
def test_written_text_may_get_shorter(built):
    file = HERE.parent / "api/library.mlir"
    library = ctypes.CDLL(built(file, "--emit=lib", "--device=cpu", name="libtext.so"))
    text, length = ctypes.create_string_buffer(b"abcd", 4), ctypes.c_int64
    assert (library.text_assign(text, length(4), b"xy", length(2)), text.raw) == (0, b"xy\0\0")
    assert (library.text_assign(text, length(4), b"12345", length(5)), text.raw) == (2, b"xy\0\0")


TWO_LIBRARIES = """
from gpuopt import dfssl
from gpuopt.dfssl import LibFun, f64, i32

dfssl.lib("./first.so")
nice = LibFun("nice", f64, [f64, i32])
dfssl.lib("./second.so")
other = LibFun("other", i32, [])

@dfssl.program
def main(x: f64):
    print(nice(x, 2), other())

print(main.compile(device="cpu").ir())
"""


@pytest.mark.thorough
def test_a_c_function_comes_from_the_library_that_is_named(run, tmp_path):
    """The C library has a `nice` too, and the first library an `other`."""
    for name, number in ("first", 1), ("second", 2):
        code = (
            f"double nice(double x, int k) {{ return x * k; }} int other() {{ return {number}; }}"
        )
        run("cc", "-shared", "-fPIC", "-xc", "-", "-o", f"{name}.so", input=code)
    (tmp_path / "p.py").write_text(TWO_LIBRARIES)
    (tmp_path / "p.mlir").write_text(run(sys.executable, "p.py").stdout)
    options = "--device=cpu", "--cpu=native"
    run("gpu-build", "p.mlir", "-op", *options)
    run("gpu-build", "p.mlir", "-olibp.so", "--emit=lib", *options)
    client = '#include "p.h"\nint main(void) { return p_main(1.5); }'
    run("cc", "-I.", "-xc", "-", "-xnone", "./libp.so", "-oclient", input=client)
    assert run("./p", 1.5).stdout == run("./client").stdout == "3.0 2\n"
    (tmp_path / "second.so").unlink()
    assert "cannot load the C function 'other'" in run("./p", 1.5, status=1).stderr
