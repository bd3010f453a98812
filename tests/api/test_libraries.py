"""Programs with no entry point, the types that only signatures have, and imported files."""

import sys
from pathlib import Path

import numpy as np
import pytest

import gpuopt

LIBRARY = Path(__file__).with_name("library.mlir")
NAMES = ["text.next", "größe", "a.point", "swap", "assign"]
PERSON = np.dtype([("name", "U4"), ("age", "i4")])


@pytest.fixture(scope="module")
def library(device):
    return gpuopt.load(LIBRARY, device=device)


def test_a_library_lists_its_functions(library):
    assert list(library) == NAMES
    assert str(library.signatures["assign"]) == "assign(written to: text, from: text)"
    assert "of 5 functions" in repr(library)
    assert list(gpuopt.compile(library.ir(), "mlir", device="interp")) == NAMES
    assert "a.point" in library.ir(after="optimize")


def test_saved_ir_keeps_an_entry_point_whose_name_is_not_ascii():
    saved = gpuopt.load(LIBRARY, entry="größe", device="cpu").ir(after="optimize")
    assert gpuopt.compile(saved, "mlir", device="cpu")("é") == "é"


def test_it_cannot_be_called_itself(library):
    with pytest.raises(gpuopt.CompileError, match=", ".join(NAMES)):
        library(1)


def test_characters_text_and_records(library):
    assert list(map(library["text.next"], ["a", 127, 255])) == ["b", "\udc80", "\0"]
    assert library["größe"]("größe \udcff") == "größe \udcff"
    assert library["a.point"]({"y": 2, "x": 1}).y == 2


def test_written_records_with_text(library):
    first, second = [("Zoë", 31), ("Al", 4)], [("B", 5), ("", 6)]
    a, b = np.array(first, PERSON), np.array(second, PERSON)
    old = library["swap"](a, b)
    assert (old.tolist(), a.tolist(), b.tolist()) == (first, second, first)
    library["swap"](a[:0], b[:0])
    with pytest.raises(gpuopt.RunError, match=r"argument 'a'.*too short for 'Zoë'"):
        library["swap"](a.astype([("name", "U2"), ("age", "i4")]), b)
    with pytest.raises(gpuopt.InputError, match=r"argument 'a'.*differ in shape"):
        library["swap"]((a["name"], a["age"][:1]), b)


def test_written_text(library):
    text = bytearray(b"abc")
    assert library["assign"](text, "né") is None
    assert text == "né".encode()
    with pytest.raises(gpuopt.RunError, match=r"argument 'to'.*shape"):
        library["assign"](text, "longer")
    with pytest.raises(gpuopt.InputError, match=r"argument 'to'.*can be written"):
        library["assign"]("abc", "xyz")


@pytest.mark.thorough
def test_a_cached_library_imports_no_xdsl(command, monkeypatch, tmp_path):
    monkeypatch.setenv("GPUOPT_CACHE_DIR", str(tmp_path))
    script = f"""import sys, gpuopt
library = gpuopt.load({str(LIBRARY)!r})
first = library.signatures["swap"].parameters[0]
print(first, library["a.point"]((1, 2)), "xdsl" in sys.modules)"""
    start = "written a: [Person(name: text, age: int32)] (1, 2)"
    assert command(sys.executable, "-c", script).stdout == f"{start} True\n"
    assert command(sys.executable, "-c", script).stdout == f"{start} False\n"


PLUGIN = """
from io import BytesIO
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend
from gpuopt.registry import find_frontend
from gpuopt.support.imports import read_import

class Indirect(Frontend):
    '''A program is the name of a file in Hywar.'''

    name = "indirect"
    extensions = ("ind",)

    def parse(self, ctx, input, input_name):
        path = input.read().decode()
        return find_frontend("hywar").parse(ctx, BytesIO(read_import(path)), path)

UNIVERSE = Universe(all_frontends={"indirect": lambda: Indirect})
"""


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_an_error_in_an_imported_file_quotes_it(command, install_plugin, tmp_path, device):
    install_plugin("indirect", PLUGIN)
    (tmp_path / "p.ind").write_text("other.hywar")
    (tmp_path / "other.hywar").write_text("let n :: Int\nin div 1 n")
    for _ in ("compiled", "cached"):
        lines = command("gpu-run", "p.ind", 0, "--device", device, status=1).stderr.splitlines()
        assert (lines[0][:14], lines[1]) == ("other.hywar:2:", "in div 1 n")
