"""The lit configuration, as a plug-in's suite meets it."""

PLUGIN = """
from xdsl.universe import Universe
from gpuopt.frontends.hywar import HywarFrontend

class Mine(HywarFrontend):
    name = "mine"
    extensions = (".mn",)

def broken():
    raise ImportError("no")

UNIVERSE = Universe(all_frontends={"mine": lambda: Mine, "broken": broken})
"""
TESTS = {
    "by-name.mine": "RUN: not false && echo a > %t && FileCheck %s < %t\nCHECK: a",
    "by-extension.mn": "REQUIRES: cpu, interp, opencl\nRUN: %python -c 'import gpuopt'",
    "absent.mlir": "REQUIRES: abacus\nRUN: false",
    "script.py": "RUN: true",
    "notes.txt": "RUN: false",
    "Inputs/part.mlir": "RUN: false",
}


def test_a_plugins_suite(command, install_plugin, tmp_path):
    install_plugin("mine", PLUGIN)
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "my-language"\n')
    (suite := tmp_path / "tests").joinpath("Inputs").mkdir(parents=True)
    (suite / "lit.cfg.py").write_text(
        "from gpuopt.tools.lit_config import configure\n"
        "configure(config, __file__, suffixes=['.py'])\n"
    )
    for name, text in TESTS.items():
        (suite / name).write_text(text)
    before = set(suite.rglob("*"))

    done = command("lit", "-j1", "tests")
    assert {line.partition(" (")[0] for line in done.stdout.splitlines() if " :: " in line} == {
        "PASS: my-language :: by-name.mine",
        "PASS: my-language :: by-extension.mn",
        "PASS: my-language :: script.py",
        "UNSUPPORTED: my-language :: absent.mlir",
    }
    assert "plug-in 'mine' is broken" in done.stderr
    assert set(suite.rglob("*")) == before
