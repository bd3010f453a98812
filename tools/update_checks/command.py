"""The command line, and the update of one file."""

import argparse
import difflib
import signal
import sys
from importlib.util import find_spec

from gpuopt.support.errors import Error
from gpuopt.tools.command import run_command


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpu-update-checks",
        description="Write the CHECK lines of lit tests from what their RUN lines print.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+")
    add("--check", action="store_true", help="change nothing; show what is stale, and exit with 1")
    add("--force", action="store_true", help="replace hand-written checks too")
    add("--prefix", action="append", default=[], help="write only the checks with this prefix")
    return parser


def _run() -> int:
    options = _parser().parse_args()
    if not (find_spec("lit") and find_spec("filecheck")):
        raise Error("this needs lit and filecheck: pip install 'gpuopt[lit]'")
    # An exception, unlike the default action, lets the drafts be removed.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    return max([_process(file, options) for file in options.files])


def _process(file: str, options: argparse.Namespace) -> int:
    from gpuopt.tools.update_checks.updating import NotOurs, Update

    try:
        update = Update(file, options.prefix, options.force)
        for prefix in update.kept:
            print(f"{file}: keeping the hand-written {prefix} lines")
        if update.is_current():
            return 0
        if options.check:
            print(f"{file}: stale", *_differences(update.old, update.new), sep="\n")
            return 1
        update.write()
        print(f"{file}: updated")
        return 0
    except (Error, OSError) as error:
        if options.check and isinstance(error, NotOurs):
            print(f"{file}: has no generated checks")
            return 0
        is_located = isinstance(error, Error) and error.position
        reason = error if isinstance(error, Error) else Error(error.strerror or str(error))
        print(reason if is_located else f"{file}: {reason}", file=sys.stderr)
        return 1


def _differences(old: bytes, new: bytes) -> list[str]:
    before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
    return list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]


def main() -> None:
    run_command(_run)
