"""The command line, which is run in the root of the project that it documents."""

import argparse
import shlex
import sys
from importlib.metadata import entry_points
from pathlib import Path

from xdsl.universe import XDSL_UNIVERSE, Universe

from gpuopt.files import replacing
from gpuopt.support.errors import Error
from gpuopt.support.spelling import did_you_mean
from gpuopt.tools.command import run_command
from gpuopt.tools.reference import ops, passes
from gpuopt.tools.reference.page import Page

_COMMAND = "python -m gpuopt.tools.reference"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=_COMMAND, description="Write ops.md and passes.md from docstrings and definitions."
    )
    add = parser.add_argument
    add("--plugin", metavar="NAME", default="gpuopt", help="the name of its entry point")
    add("-o", dest="folder", metavar="DIR", type=Path, default="docs/reference")
    add("--tests", metavar="DIR", type=Path, default="tests/lit", help="the lit suite")
    add("--check", action="store_true", help="change nothing, and exit with 1 if a page is stale")
    return parser


def _universe(name: str) -> Universe:
    known = entry_points(group="xdsl.universe")
    if name not in known.names:
        raise Error(f"no plug-in '{name}' is installed{did_you_mean(name, known.names)}")
    try:
        universe: Universe = known[name].load()
    except Exception as error:
        raise Error(f"plug-in '{name}' is broken: {type(error).__name__}: {error}") from None
    return universe


def _pages(options: argparse.Namespace) -> dict[Path, Page]:
    universe = _universe(options.plugin)
    dialects = [
        f() for n, f in universe.all_dialects.items() if n not in XDSL_UNIVERSE.all_dialects
    ]
    pages = {}
    if dialects:
        pages[options.folder / "ops.md"] = page = Page(options.folder, options.tests)
        ops.write(page, dialects)
    if universe.all_passes:
        pages[options.folder / "passes.md"] = page = Page(options.folder, options.tests)
        passes.write(page, [factory() for factory in universe.all_passes.values()])
    if not pages:
        raise Error(f"plug-in '{options.plugin}' has no dialects and no passes")
    return pages


def _run() -> int:
    options = _parser().parse_args()
    words = shlex.join(word for word in sys.argv[1:] if word != "--check")
    remedy = "make docs" if options.plugin == "gpuopt" else f"{_COMMAND} {words}"
    problems = []
    for path, page in _pages(options).items():
        problems += page.gaps
        content = (
            f"<!-- Generated from the code: edit the docstrings. -->\n\n{page.text()}".encode()
        )
        if path.exists() and path.read_bytes() == content:
            continue
        if options.check:
            problems.append(f"{path} is stale; regenerate it with `{remedy}`")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(str(path)) as file:
                file.write(content)
    sys.stderr.writelines(f"{Error(problem)}\n" for problem in problems)
    return 1 if problems else 0


if __name__ == "__main__":
    run_command(_run)
