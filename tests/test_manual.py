"""Runs the code in the manual's tutorials."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import gpuopt

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_getting_started(command, tmp_path):
    (tmp_path / "squares.hywar").write_text(*blocks("getting-started.md", "haskell"))
    (tmp_path / "squares.fugl").write_text(*blocks("getting-started.md", "fugl"))
    for session in blocks("getting-started.md", "console"):
        typed, shown = session.removeprefix("$ ").split("\n", 1)
        done = command(*shlex.split(typed))
        assert done.stderr + done.stdout == shown
    command(sys.executable, "-c", *blocks("getting-started.md", "python"))
    for line in re.findall(r"`(gpu-opt squares.*?)`", (DOCS / "getting-started.md").read_text()):
        assert command(*shlex.split(line)).stdout


@pytest.mark.parametrize(
    ("language", "text"),
    [(name, text) for name in ("fugl", "polycute") for text in blocks(f"{name}.md", name)],
    ids=lambda text: "-".join(text.split()[:3]),
)
def test_reference_page(language, text, capsys):
    gpuopt.compile(text, language, device="interp")()
    assert capsys.readouterr().out.splitlines() == re.findall(r"//> (.*)", text) != []


@pytest.mark.parametrize("page", ["fugl.md", "polycute.md"])
def test_calls_from_python(page):
    (code,) = blocks(page, "python")
    exec(code, {})


def test_a_pass_with_options(command, tmp_path):
    (tmp_path / "limit.py").write_text(*blocks("plug-ins.md", "python"))
    ir = "func.func @f() {\n  func.return\n}"
    command("gpu-opt", "--load=limit.py", "-p", "limit-ops", input=ir)
    done = command("gpu-opt", "--load=limit.py", "-p", "limit-ops{most=0}", input=ir, status=1)
    assert done.stderr.startswith("<stdin>:1:1: error: this function has 1 ops")


def test_interpreting_kernels(command, tmp_path):
    (tmp_path / "examples").symlink_to(DOCS.parent / "examples")
    assert command("sh", "-ec", blocks("devices.md", "sh")[0]).stdout == "5\n"


def test_dfssl(command, tmp_path):
    (tmp_path / "kernels.cl").write_text("".join(blocks("dfssl.md", "opencl")))
    (tmp_path / "page.py").write_text("\n".join(blocks("dfssl.md", "python")))
    command(sys.executable, "page.py")


def test_opencl_c(command, tmp_path):
    (tmp_path / "sums.cl").write_text(blocks("opencl-c.md", "opencl")[0])
    command(sys.executable, "-c", blocks("opencl-c.md", "python")[0])
    typed, shown = blocks("opencl-c.md", "console")[0].removeprefix("$ ").split("\n", 1)
    assert command(*shlex.split(typed)).stdout == shown
    assert ".entry" in command("sh", "-ec", blocks("opencl-c.md", "sh")[0]).stdout


def test_finding_a_race(command, tmp_path):
    (tmp_path / "shift.pc").write_text(*blocks("debugging.md", "polycute"))
    typed, shown = blocks("debugging.md", "console")[0].removeprefix("$ ").split("\n", 1)
    assert command(*shlex.split(typed), status=1).stderr == shown


@pytest.mark.needs("c++")
def test_stand_alone_builds(command, tmp_path):
    for language in ("c", "cpp"):
        (tmp_path / f"client.{language}").write_text(*blocks("standalone.md", language))
    lines = "".join(blocks("standalone.md", "console")).splitlines(keepends=True)
    typed = "".join(line[2:] for line in lines if line.startswith("$ "))
    shown = "".join(line for line in lines if not line.startswith("$ "))
    assert command("sh", "-ec", typed).stdout == shown
