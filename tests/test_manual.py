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


def test_front_end(command, install_plugin, tmp_path):
    (code,) = blocks("front-ends.md", "python")
    universe = 'UNIVERSE = Universe(all_frontends={"pipes": lambda: Pipes})'
    install_plugin("pipes", f"{code}\nfrom xdsl.universe import Universe\n{universe}\n")
    (tmp_path / "p.pipes").write_text("times 3 | above 4 | sums\n")
    assert command("gpu-run", "p.pipes", "[1, 2, 3]").stdout == "[6, 15]\n"
    assert command("gpu-opt", "p.pipes", "-t", "ptx").stdout.count(".entry") == 1
    (tmp_path / "p.pipes").write_text("times | sums\n")
    assert "p.pipes:1:7: error: expected a number" in command("gpu-opt", "p.pipes", status=1).stderr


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
