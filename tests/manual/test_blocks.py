"""Every fenced block of the manual is run, is a file that something run uses, or is plain text."""

import os
import re
import shutil
from pathlib import PurePath

import pytest

from .pages import PAGES, ROOT, Block
from .reader import NEEDS_A_CLONE, Reader, action_for


def with_marks(page):
    """A process or a compilation takes about a second."""
    commands = [typed for typed in page.commands if not typed.startswith(NEEDS_A_CLONE)]
    snippets = [b for b in page.blocks if action_for(b) in (Reader.execute, Reader.interpret)]
    tools = {"mlir-opt-19", "c++"}.intersection(" ".join(commands).split())
    is_slow = len(commands) + len(snippets) > 1
    return pytest.param(page, marks=[pytest.mark.needs(*tools), *[pytest.mark.thorough] * is_slow])


@pytest.fixture
def reader(page, tmp_path, monkeypatch, mpiexec):
    """In a folder with only the examples. pip works offline, and installs for this page alone.

    The fixture `mpiexec` sets what Open MPI needs.
    """
    site, hooks, clone = (tmp_path / name for name in ("site", "hooks", "clone"))
    litter = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "examples", clone / "examples", ignore=litter)
    monkeypatch.chdir((clone / page.name).parent if page.name.startswith("examples/") else clone)
    hooks.mkdir()
    # Unlike PYTHONPATH, this reads the .pth file of an editable install.
    (hooks / "sitecustomize.py").write_text(f"import site\nsite.addsitedir({str(site)!r})\n")
    settings = {
        "PYTHONPATH": os.fspath(hooks),
        "PIP_TARGET": os.fspath(site),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
        "TMPDIR": os.fspath(tmp_path),
    }
    return Reader(os.environ | settings)


@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES if page.blocks], ids=str)
def test_a_page_can_be_followed(page, reader):
    for block in page.blocks:
        action_for(block)(reader, block)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_block_is_passed_over(page):
    assert "```" not in page.prose, "a fence is indented, or is not closed"
    assert [block.place for block in page.blocks if action_for(block) is None] == []


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_file_is_introduced_and_used(page):
    """A title is not shown everywhere, so the prose must give the name too."""
    for number, block in enumerate(page.blocks):
        if block.file:
            assert f"`{block.file}`" in page.prose, block.place
            assert any(uses(later, block.file) for later in page.blocks[number + 1 :]), block.place


def uses(block, file):
    """Whether the block names the file, imports it, or gives its folder to lit or pip."""
    path = PurePath(file)
    ways = [rf"\b{re.escape(file)}\b", rf"from {path.stem} import", rf'"{path.stem}:']
    ways.append(rf"(lit|pip install) (.* )?{re.escape(str(path.parent))}$")
    return re.search("|".join(ways), block.text, re.MULTILINE)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("console", "$ echo 12\n1\n"),
        ("console", "$ echo 1; false\n1\n"),
        ("console", "$ echo error: none\nerror: none\n"),
        ("sh", "true\nfalse | cat\n"),
        ("python", "assert 1 + 1 == 3\n"),
        ("fugl", "func main() { print(1) } //> 2\n"),
    ],
)
def test_a_wrong_block_is_noticed(language, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block = Block("page.md:1", text, language, file=None, role=None)
    with pytest.raises(AssertionError):
        action_for(block)(Reader(os.environ), block)
