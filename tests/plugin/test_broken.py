"""Plug-ins that are broken in every way, all installed at once, beside one that works."""

import json
import os
import sys

import pytest

PRELUDE = """
import sys
from xdsl.ir import Dialect
from xdsl.universe import Universe
from gpuopt.dialects.types import i64
from gpuopt.frontends.kit import Builder, ModuleOp, TextFrontend
from gpuopt.passes.kit import ModulePass

def language(name, number=0, **attributes):
    def translate(self, text, file):
        b = Builder.for_module(module := ModuleOp([]))
        with b.function("answer", []):
            b.return_(b.constant(number, i64))
        return module

    cls = type("Language", (TextFrontend,), {"name": name, "translate": translate, **attributes})
    return {name: lambda: cls}

def pass_(**attributes):
    return type("Pass", (ModulePass,), {"apply": lambda *_: None, **attributes})
"""

AT_ONCE = {
    "imports": ("import no_such_module", "ModuleNotFoundError: No module named 'no_such_module'"),
    "syntax": ("def (", "SyntaxError"),
    "exits": ("sys.exit(3)", "SystemExit: 3"),
    "empty": ("", "AttributeError"),
    "number": ("UNIVERSE = 7", "number:UNIVERSE is not a Universe"),
    "listed": ("UNIVERSE = Universe(all_passes=[pass_()])", "its all_passes should be a dict"),
    "keys": ("UNIVERSE = Universe(all_targets={1: print})", "its all_targets should be a dict"),
}
"""The code of each plug-in that is found broken when it is imported, and the reason."""

WHEN_USED = {
    "raises": ("passes", "lambda: 1 / 0", "ZeroDivisionError"),
    "quits": ("passes", "lambda: sys.exit()", "SystemExit"),
    "nothing": ("passes", "lambda: None", "should be a subclass of ModulePass, not None"),
    "bare": ("passes", "pass_(name='bare')", "should be registered with a function"),
    "instance": ("passes", "lambda: pass_(name='instance')()", "should be a subclass"),
    "nameless": ("passes", "lambda: pass_()", "should have that as its name"),
    "misnamed": ("passes", "lambda: pass_(name='other')", "should have that as its name"),
    "abstract": ("passes", "lambda: ModulePass", "needs the method apply"),
    "target": ("targets", "lambda: 1 / 0", "ZeroDivisionError"),
    "dialect": ("dialects", "lambda: 1 / 0", "ZeroDivisionError"),
    "alien": ("dialects", "lambda: Dialect", "should be a Dialect"),
    "tongue": ("frontends", "lambda: 1 / 0", "ZeroDivisionError"),
    "suffix": ("frontends", "language('suffix', extensions='x')['suffix']", "a tuple of strings"),
}
"""The table in which each of the others registers something, with what, and the reason."""

OTHERS = {
    "good": "all_frontends=language('good', 42, extensions=('.ok', 'hywar'))",
    "rival": "all_frontends=language('rival', 1, extensions=('ok',)) | language('good', 2)",
    "greedy": "all_passes={'fuse': print}, all_frontends=language('hywar') | language('pc')",
    "forgets": "all_frontends=language('forgets', translate=lambda *_: None)",
    "unmade": "all_passes={'unmade': lambda: pass_(name='unmade', __init__=lambda _: 1 / 0)}",
}

METADATA = {
    "torn": b"[xdsl.universe]\nno equals sign\n",
    "encoding": b"[xdsl.universe]\n\xff = x:y\n",
    "spaces": b"[xdsl.universe]\nspaces = not a module\n",
    "absent": b"[xdsl.universe]\nabsent = absent:UNIVERSE\n",
    "unrelated": b"[console_scripts]\nno equals sign\n",
}


@pytest.fixture(autouse=True)
def plugins(install_plugin, tmp_path):
    for name, (code, _) in AT_ONCE.items():
        install_plugin(name, PRELUDE + code)
    for name, (table, factory, _) in WHEN_USED.items():
        install_plugin(name, f"{PRELUDE}UNIVERSE = Universe(all_{table}={{'{name}': {factory}}})")
    for name, tables in OTHERS.items():
        install_plugin(name, f"{PRELUDE}UNIVERSE = Universe({tables})")
    for name, text in METADATA.items():
        (folder := tmp_path / "site" / f"{name}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (folder / "entry_points.txt").write_bytes(text)
    (tmp_path / "p.hywar").write_text("let x :: Int in x + 1")
    (tmp_path / "p.ok").touch()


def assert_all_are_named(stderr):
    for name, (_, reason) in AT_ONCE.items():
        assert stderr.count(f"plug-in '{name}' is broken: {reason}") == 1
    for name in METADATA:
        assert (f"plug-in '{name}' is broken" in stderr) == (name != "unrelated")
    for name, plugin in (
        ("fuse", "greedy"),
        ("hywar", "greedy"),
        ("pc", "greedy"),
        ("good", "rival"),
    ):
        assert f"'{name}' of plug-in '{plugin}' is ignored" in stderr


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("gpu-run p.hywar 4", "5\n"),
        ("gpu-opt p.hywar -t ptx", "PTX"),
        ("gpu-opt --help", "--list-passes"),
        ("gpu-opt --list-passes", "infer-associativity"),
    ],
)
def test_commands_work(command, words, output, tmp_path):
    strict = {"PYTHONWARNINGS": "error::UserWarning", "GPUOPT_CACHE_DIR": os.fspath(tmp_path)}
    done = command(*words.split(), env=os.environ | strict)
    assert output in done.stdout
    assert_all_are_named(done.stderr)
    assert all(line.startswith("warning: ") for line in done.stderr.splitlines())


def test_a_sound_plugin_works_and_keeps_its_extension(command):
    done = command("gpu-run", "p.ok")
    assert done.stdout == "42\n"
    assert "the language 'rival' needs -f: '.ok' is taken by 'good'" in done.stderr


def test_using_a_broken_part_is_an_error(command):
    stderr = command("gpu-run", "p.hywar", 4, "--after", "fuse=quits", status=1).stderr
    assert stderr.splitlines()[-1].startswith("error: plug-in 'quits' is broken: SystemExit")


SCRIPT = """
import json, sys, gpuopt

def use(table, name):
    if table == "passes":
        gpuopt.load("p.hywar", device="cpu", passes=[gpuopt.after("fuse", name)])
    elif table == "targets":
        gpuopt.load("p.hywar", device="interp").emit(name)
    elif table == "dialects":
        gpuopt.compile(f"{name}.op", "mlir")
    else:
        gpuopt.compile("", name)

errors = {}
for name, table in json.loads(sys.argv[1]).items():
    try:
        use(table, name)
    except gpuopt.Error as error:
        errors[name] = error.message
print(json.dumps([errors, gpuopt.load("p.hywar")(4)]))
"""


@pytest.mark.thorough
def test_python_works_before_and_after_broken_parts_are_used(command):
    tables = {name: table for name, (table, *_) in WHEN_USED.items()}
    tables |= {"forgets": "frontends", "unmade": "passes"}
    done = command(sys.executable, "-W", "error", "-c", SCRIPT, json.dumps(tables))
    errors, result = json.loads(done.stdout)
    assert result == 5
    assert_all_are_named(done.stderr)
    for name, (*_, reason) in WHEN_USED.items():
        assert errors[name].startswith(f"plug-in '{name}' is broken: ")
        assert reason in errors[name]
    assert "front end 'forgets'" in errors["forgets"]
    assert "should return a ModuleOp" in errors["forgets"]
    assert "the pass 'unmade' is broken: ZeroDivisionError" in errors["unmade"]
