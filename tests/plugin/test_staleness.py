"""The cache never gives a program that the plug-ins, as they are now, would not compile."""

import sys

import pytest

LANGUAGE = """
from xdsl.universe import Universe
from gpuopt.dialects.types import i64
from gpuopt.frontends.kit import Builder, ModuleOp, TextFrontend
{imports}

class Language(TextFrontend):
    name, extensions = {name!r}, ("n",)

    def translate(self, text, file):
        print("compiling")
        b = Builder.for_module(module := ModuleOp([]))
        with b.function("answer", []):
            b.return_(b.constant({number}, i64))
        return module

UNIVERSE = Universe(all_frontends={{{name!r}: lambda: Language}})
"""


def language(name, number, imports=""):
    return LANGUAGE.format(name=name, number=number, imports=imports)


@pytest.fixture
def run(command, tmp_path):
    (tmp_path / "p.n").touch()
    return lambda *flags: command("gpu-run", "p.n", "--device", "cpu", *flags).stdout.split()


@pytest.mark.thorough
def test_a_module_of_another_package_changes(run, install_plugin, tmp_path):
    install_plugin("number", language("number", "NUMBER", "from stranger import NUMBER"))
    for number in "1", "20":
        (tmp_path / "site" / "stranger.py").write_text(f"NUMBER = {number}")
        assert run() == ["compiling", number]
    assert run() == ["20"]


@pytest.mark.thorough
def test_a_plugin_changes_after_it_was_imported(run, command, install_plugin):
    install_plugin("number", language("number", "111"))
    script = (
        "import gpuopt, number, pathlib\n"
        "file = pathlib.Path(number.__file__)\n"
        "gpuopt.compile('let x :: Int in x', 'hywar', device='interp')\n"
        "file.write_text(file.read_text().replace('111', '22'))\n"
        "print(gpuopt.load('p.n', device='cpu')())"
    )
    assert command(sys.executable, "-c", script).stdout.split() == ["compiling", "111"]
    assert run() == ["compiling", "22"]


@pytest.mark.thorough
def test_another_plugin_takes_the_extension(run, install_plugin, tmp_path):
    install_plugin("second", language("second", 2))
    assert run() == ["compiling", "2"]
    (tmp_path / "mine.py").write_text(language("n", 3))
    assert run("--load", "mine.py") == ["compiling", "3"]
    install_plugin("first", language("first", 1))
    assert run() == ["compiling", "1"]
