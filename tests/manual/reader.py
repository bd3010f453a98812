"""Follows a page as a reader would. CONTRIBUTING.md says what each kind of block means."""

import io
import os
import re
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import gpuopt

NEEDS_A_CLONE = ("make ", "pip install ")
"""In an `sh` block, these would install or run for long, so `test_commands` checks them instead."""

_PLAIN_ROLES = ("diagram", "grammar")


class Reader:
    """Works in the current folder, and keeps Python's names from one block to the next."""

    def __init__(self, environment):
        self.environment = environment
        self.names = {"__name__": "page"}

    def write(self, block):
        path = Path(block.file)
        if block.language == "diff":
            path.write_text(_patched(path.read_text(), block))
        elif path.exists():
            assert block.text in path.read_text(), f"{block.place} does not quote {path}"
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(block.text)

    def type_in(self, block):
        for typed, shown in block.exchanges():
            if shown is None and typed.startswith(NEEDS_A_CLONE):
                continue
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", typed],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            output = done.stderr + done.stdout
            report = f"{block.place}\n$ {typed}\n{output}"
            assert done.returncode == ("error:" in (shown or "")), report
            assert shown is None or _matches(output, shown), report

    def execute(self, block):
        # DFSSL reads the source of a function from its file.
        path = Path(f"line_{block.place.rpartition(':')[2]}.py").absolute()
        path.write_text(block.text)
        self.names["__file__"] = os.fspath(path)
        exec(compile(block.text, path, "exec"), self.names)

    def interpret(self, block):
        with redirect_stdout(io.StringIO()) as output:
            gpuopt.compile(block.text, block.language, device="interp")()
        assert output.getvalue().splitlines() == re.findall(r"//> (.*)", block.text), block.place

    def look_at(self, block):
        """Plain text, which is nothing to run."""


def action_for(block):
    """The method of `Reader` that takes this block, or None if no test could tell it is wrong."""
    if block.file:
        return Reader.write
    if block.role:
        return Reader.look_at if block.language == "text" and block.role in _PLAIN_ROLES else None
    if block.language in ("console", "sh"):
        return Reader.type_in
    if block.language == "python":
        return Reader.execute
    return Reader.interpret if "//> " in block.text else None


def _matches(output, shown):
    """`...` stands for anything, and on a line of its own for any lines."""
    pattern = ".*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n|\.\.\.", shown)))
    return re.fullmatch(pattern, output, re.DOTALL)


def _patched(text, diff):
    lines = diff.text.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1, f"{diff.place} does not apply"
    return text.replace(old, new)
