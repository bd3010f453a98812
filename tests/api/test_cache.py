"""The disk cache: when it answers, when it must not, and that it never gets in the way."""

import os
import sys

import pytest

import gpuopt
from gpuopt import cache, compiler, fingerprints

SOURCE = "let xs :: [Int], half :: Int -> Int, half x = div x 2\nin reduce (-) (map half xs)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUOPT_CACHE_DIR", os.fspath(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def builds(monkeypatch):
    """The requests that have reached the compiler."""
    requests, build = [], compiler.build
    monkeypatch.setattr(
        compiler, "build", lambda request: requests.append(request) or build(request)
    )
    return requests


def build(source=SOURCE, **options):
    return gpuopt.compile(source, language="hywar", **options)


@pytest.mark.compiled
def test_a_hit_is_the_same_program(builds, device):
    first, second = build(device=device), build(device=device)
    assert len(builds) == 1
    assert second([10, 4]) == 3
    assert second.remarks == first.remarks != ()
    assert second.signatures == first.signatures
    with pytest.raises(gpuopt.RunError, match=r"<string>:2:4: .*\nin reduce"):
        second([])


@pytest.mark.thorough
def test_a_hit_imports_no_xdsl(command):
    script = f"""import sys, gpuopt
program = gpuopt.compile({SOURCE!r}, language="hywar")
print(program([10, 4]), program["half"](8), "xdsl" in sys.modules)"""
    assert command(sys.executable, "-c", script).stdout == "3 4 True\n"
    assert command(sys.executable, "-c", script).stdout == "3 4 False\n"


@pytest.mark.parametrize(
    "change",
    [{"source": SOURCE + " "}, {"checks": False}, {"fast_math": True}, {"entry": "half"}],
    ids=["source", "checks", "fast-math", "entry"],
)
def test_another_request_misses(builds, change):
    build()
    build(**change)
    assert len(builds) == 2


def test_another_architecture_or_toolchain_misses(builds, monkeypatch):
    build()
    assert cache.fetch(builds[0])
    assert cache.fetch(builds[0]._replace(arch="sm_75")) is None
    monkeypatch.setattr(fingerprints, "of_toolchain", lambda: "another")
    assert cache.fetch(builds[0]) is None


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"int32", b"int64")],
    ids=["emptied", "cut", "altered"],
)
def test_a_damaged_entry_is_rebuilt(builds, folder, damage):
    build()
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert build()([10, 4]) == build()([10, 4]) == 3
    assert len(builds) == 2


def test_an_unusable_folder_is_no_error(folder):
    folder.write_text("a file is in the way")
    assert build()([10, 4]) == 3


def test_the_entries_used_last_are_kept(builds, folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    build("1"), build("2")
    (folder / "notes.txt").write_text("not the cache's to delete")
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    build("1"), build("3")
    assert [cache.fetch(request) is not None for request in builds] == [True, False, True]
    assert (folder / "notes.txt").exists()


PLUGIN = """
import os
from xdsl.parser import Parser
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend
from gpuopt.support.imports import read_import

class Indirect(Frontend):
    '''A program is the name of a file, and its result the number there times a factor.'''

    name = "indirect"
    extensions = ("ind",)

    def parse(self, ctx, input, input_name):
        print("compiling")
        path = os.path.join(os.path.dirname(input_name), input.read().decode())
        value = int(read_import(path)) * FACTOR
        return Parser(ctx, f'''func.func @f() -> i32 {{
            %x = arith.constant {value} : i32
            func.return %x : i32
        }}''').parse_module()

UNIVERSE = Universe(all_frontends={"indirect": lambda: Indirect})
"""


@pytest.mark.thorough
def test_a_changed_import_or_plugin_misses(command, install_plugin, tmp_path):
    def output():
        return command("gpu-run", "p.ind").stdout.split()

    (tmp_path / "p.ind").write_text("number")
    (tmp_path / "number").write_text("3")
    install_plugin("indirect", PLUGIN + "FACTOR = 1")
    assert output() == ["compiling", "3"]
    assert output() == ["3"]
    (tmp_path / "number").write_text("4")
    assert output() == ["compiling", "4"]
    install_plugin("indirect", PLUGIN + "FACTOR = 10")
    assert output() == ["compiling", "40"]
    assert output() == ["40"]
