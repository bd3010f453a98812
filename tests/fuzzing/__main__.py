"""The long run: `python -m tests.fuzzing [TARGET ...] --seconds N`. It exits with 1 on a finding.

Each target keeps a folder with its `corpus`, which the next run starts from, and its `findings`:
mutants, each with a `.txt` that says what went wrong. A finding stays until it no longer fails.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from .seeds import ROOT
from .targets import TARGETS


def fuzz(name, folder, seconds):
    """Gives how many mutants had each outcome."""
    for inner in ("corpus", "findings", "scratch"):
        (folder / inner).mkdir(parents=True, exist_ok=True)
    for finding in findings_in(folder):
        finding.replace(folder / "corpus" / finding.name)  # So it is tried again, first.
        finding.with_suffix(".txt").unlink()
    (folder / "outcomes").write_text("")
    (folder / "current").write_bytes(b"")
    done = subprocess.run(
        [sys.executable, "-m", f"{__package__}.worker", name, folder, str(seconds)],
        cwd=ROOT,
        env=os.environ | dict.fromkeys(["TMPDIR", "GPUOPT_CACHE_DIR"], str(folder / "scratch")),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        (folder / "current").replace(folder / "findings" / "abort-or-hang")
        (folder / "findings" / "abort-or-hang.txt").write_bytes(done.stdout)
    return Counter((folder / "outcomes").read_text().splitlines())


def findings_in(folder):
    return sorted(path for path in (folder / "findings").iterdir() if not path.suffix)


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: 60)")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "fuzzing")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target '{min(unknown)}'; choose from {', '.join(TARGETS)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")

    status = 0
    for name in options.targets or TARGETS:
        outcomes = fuzz(name, folder := options.folder.resolve() / name, options.seconds)
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        print(f"{name}: {outcomes.total()} executions ({counts})", flush=True)
        for finding in findings_in(folder):
            print(f"  {finding}.txt", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
