"""Commands that the manual names but a test cannot run, and its tables of options."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib

import pytest
from xdsl.xdsl_opt_main import xDSLOptMain

from .pages import PAGES, ROOT, Page, spans
from .parsers import flags_of, options_of, parser_of_tool, parsers

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
COMMANDS = Page("docs/commands.md")
TABLES = {
    "gpu-run": [(COMMANDS, "Common options"), (COMMANDS, "gpu-run")],
    "gpu-opt": [(COMMANDS, "Common options"), (COMMANDS, "gpu-opt")],
    "gpu-build": [(COMMANDS, "Common options"), (Page("docs/standalone.md"), "Stand-alone builds")],
    "gpu-update-checks": [(Page("docs/testing.md"), "Writing CHECK lines")],
}


def mentions(start):
    """The commands in the prose and in `sh` blocks that start so, as lists of words."""
    lines = [span for page in PAGES for span in spans(page.prose)]
    blocks = [block for page in PAGES for block in page.blocks if block.language == "sh"]
    lines += [typed for block in blocks for typed, _ in block.exchanges()]
    firsts = (re.split(r" \| | && ", line)[0] for line in lines if line.startswith(start))
    found = {tuple(shlex.split(first, comments=True)) for first in firsts}
    assert found
    return sorted(found)


def flags_in(text):
    return set(re.findall(r"(?<![\w@-])--?[a-zA-Z][\w-]*", text))


@pytest.mark.parametrize("command", PROJECT["scripts"])
def test_the_tables_have_every_option_and_no_other(command):
    rows = [row for page, heading in TABLES[command] for row in page.rows(heading, "option")]
    listed = flags_in(" ".join(row[0] for row in rows))
    assert listed - flags_of(parser := parsers()[command]) == set()
    if command == "gpu-opt":
        listed |= flags_of(parser_of_tool(xDSLOptMain))
    assert [flags for flags in options_of(parser) if listed.isdisjoint(flags)] == []


@pytest.mark.parametrize("command", PROJECT["scripts"])
def test_a_command_has_the_options_that_the_prose_gives_it(command):
    for words in mentions(command):
        assert flags_in(" ".join(words)) - flags_of(parsers()[command]) == set(), words


def test_the_extras_are_those_of_the_package():
    extras = re.findall(r"(?:'\.|gpuopt)\[(\w+)\]", "".join(page.prose for page in PAGES))
    assert set(extras) == set(PROJECT["optional-dependencies"])
    installs = {("pip", "install", f".[{extra}]") for extra in extras} | {("pip", "install", ".")}
    assert set(mentions("pip install ")) - installs == set()


@pytest.fixture
def benchmarks(monkeypatch):
    """The names of `benchmarks/run.py`, whose modules are forgotten afterwards."""
    monkeypatch.syspath_prepend(folder := ROOT / "benchmarks")
    yield runpy.run_path(str(folder / "run.py"))
    for path in folder.glob("*.py"):
        sys.modules.pop(path.stem, None)


def last_command_of(words):
    """What make would do once it has installed everything."""
    # The make that runs these tests would pass its own variables on.
    unset = ["PYTHON=python", "EXTRAS=", "ARGS="]
    dry_run = ["make", "--dry-run", "--no-print-directory", *unset, *words[1:]]
    recipe = subprocess.run(dry_run, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return shlex.split(recipe.splitlines()[-1])


def test_make_has_the_targets_and_they_take_their_arguments(benchmarks, monkeypatch, pytestconfig):
    for words in mentions("make "):
        last = last_command_of(words)
        if words[1] == "bench":
            monkeypatch.setattr(sys, "argv", last[1:])
            benchmarks["parse_arguments"]()
        elif words[1] == "test":
            options, unknown = pytestconfig._parser.parse_known_and_unknown_args(last[1:])
            assert unknown == [], words
            assert all((ROOT / path).exists() for path in options.file_or_dir), words


def test_the_suites_are_those_of_the_benchmarks(benchmarks):
    rows = Page("docs/performance.md").rows("Method", "language")
    listed = [name for _, names in rows for name in spans(names)]
    assert sorted(listed) == sorted(benchmarks["SUITES"])
