"""Follows the tutorials as a reader would, from their Markdown.

A `console` block is typed, and must print what it shows, where `...` stands for anything. Any other
block belongs to the file that the text before it ends by naming: a `diff` changes it, and the rest
are its content.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"((?:.+\n)*)\n```(\w*)\n((?s:.*?))```\n")


@pytest.fixture
def type_in(tmp_path):
    """Runs a `console` block. pip works offline, in a folder that only these commands look in."""
    site, hooks = tmp_path / "site", tmp_path / "hooks"
    hooks.mkdir()
    # Unlike PYTHONPATH, this reads the .pth file of an editable install.
    (hooks / "sitecustomize.py").write_text(f"import site\nsite.addsitedir({str(site)!r})\n")
    environment = os.environ | {
        "PYTHONPATH": os.fspath(hooks),
        "PIP_TARGET": os.fspath(site),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
        "TMPDIR": os.fspath(tmp_path),
    }

    def run(session, folder):
        assert session.startswith("$ ")
        for exchange in re.split(r"(?m)^\$ ", session)[1:]:
            typed, shown = exchange.split("\n", 1)
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {typed}"],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                text=True,
            )
            pattern = ".*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n|\.\.\.", shown)))
            assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"$ {typed}\n{done.stdout}"
            assert done.returncode == ("error:" in shown), f"$ {typed}\n{done.stdout}"

    return run


def patched(text, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.parametrize("page", ["tutorial-front-end.md", "tutorial-pass.md"])
def test_tutorial(page, type_in, tmp_path):
    text = (DOCS / page).read_text()
    blocks = BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```") > 0
    (folder := tmp_path / "empty").mkdir()
    for introduction, language, content in blocks:
        if language == "console":
            type_in(content, folder)
            continue
        path = folder / re.findall(r"`([\w/.]+\.\w+)`", introduction)[-1]
        path.parent.mkdir(exist_ok=True)
        path.write_text(patched(path.read_text(), content) if language == "diff" else content)


def test_the_readme_and_lit_suite_of_the_example(copy_example, type_in, tmp_path):
    folder = copy_example(tmp_path / "plugin")
    (_, _, program), (_, _, session) = BLOCK.findall((folder / "README.md").read_text())
    assert program in (folder / "distance.einsum").read_text()
    assert "Passed: 4" in session
    type_in(session, folder)
