"""Runs a test with lit itself, and records what each of its filecheck commands is given.

The test's suite is wrapped in another, as an out-of-tree build does it, whose PATH leads to the
recorder first. So substitutions, features and the shell are exactly those of a real run.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from filecheck.options import Options, parse_argv_options

from gpuopt.support.errors import Error
from gpuopt.support.text import unify_newlines

_WRAPPER = """\
import os
from gpuopt.tools.lit_config import configure

root, suite, scratch = {!r}
config.test_exec_root = os.path.join(scratch, "output")
if suite:
    lit_config.load_config(config, suite)
else:
    configure(config, os.path.join(root, "lit.cfg.py"))
config.test_source_root = config.test_source_root or root
config.standalone_tests = True
config.environment["PATH"] = os.path.join(scratch, "bin") + os.pathsep + config.environment["PATH"]
"""

SCRATCH = "/gpu-update-checks-scratch"
"""What stands in the output for the folder of `%t`, which differs from run to run."""


@dataclass(frozen=True)
class Call:
    """One filecheck command that reads its directives from the test."""

    flags: list[str]
    options: Options
    output: str


def run_test(test: Path) -> list[Call]:
    root, suite = _find_suite(test)
    with TemporaryDirectory(prefix="gpu-update-checks-") as name:
        scratch = Path(name).resolve()
        _write_wrapper(scratch, root, suite)
        _run_lit(scratch / test.relative_to(root), scratch / "report.json")
        calls = [_read(record, scratch) for record in sorted((scratch / "calls").iterdir())]
    return [call for call in calls if Path(call.options.match_filename) == test]


def run_draft(test: Path, content: bytes) -> list[Call]:
    """What `run_test` would give if the test had this content."""
    with _draft(test, content) as draft:
        try:
            calls = run_test(draft)
        except Error as error:
            message = error.message.replace(draft.name, test.name)
            raise Error(f"with the new lines in place, {message}") from None
    return [replace(call, output=call.output.replace(draft.name, test.name)) for call in calls]


def confirm(call: Call, test: Path, content: bytes) -> None:
    """Raise an error unless the real filecheck passes, with `content` for that of the test."""
    with _draft(test, content) as draft:
        command = [sys.executable, "-m", "filecheck", str(draft), *call.flags]
        done = subprocess.run(command, input=call.output, capture_output=True, encoding="utf-8")
    if done.returncode:
        report = done.stderr.replace(draft.name, test.name).rstrip()
        raise Error(f"filecheck would fail with the new lines in place:\n{report}")


@contextmanager
def _draft(test: Path, content: bytes) -> Iterator[Path]:
    """It lies beside the test, to find the same imports, and is hidden, so that lit skips it."""
    with NamedTemporaryFile(dir=test.parent, prefix=".", suffix=f"-{test.name}") as file:
        file.write(content)
        file.flush()
        yield Path(file.name)


def _find_suite(test: Path) -> tuple[Path, Path | None]:
    """A file in no suite is run with our configuration."""
    for folder in test.parents:
        for name in ("lit.cfg.py", "lit.cfg"):
            if (folder / name).is_file():
                return folder, folder / name
    return test.parent, None


def _write_wrapper(scratch: Path, root: Path, suite: Path | None) -> None:
    for folder in ("bin", "calls", "output"):
        (scratch / folder).mkdir()
    paths = str(root), suite and str(suite), str(scratch)
    (scratch / "lit.cfg.py").write_text(_WRAPPER.format(paths), encoding="utf-8")
    recorder = sys.executable, "-I", Path(__file__).with_name("recorder.py"), scratch / "calls"
    for name in ("filecheck", "FileCheck"):
        script = scratch / "bin" / name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, recorder))} "$@"\n')
        script.chmod(0o700)


def _run_lit(test: Path, report: Path) -> None:
    lit = sys.executable, "-c", "from lit.main import main; main()"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LIT_")}
    done = subprocess.run(
        [*lit, "--workers=1", f"--output={report}", test],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if not report.exists():
        raise Error(f"lit cannot run it:\n{done.stderr.rstrip()}")
    (result,) = json.loads(report.read_text())["tests"]
    details = result["output"].rstrip()
    if result["code"] in ("UNSUPPORTED", "UNRESOLVED"):
        raise Error(f"lit cannot run it: {details}")
    if result["code"] not in ("PASS", "XPASS", "FLAKYPASS"):
        raise Error(f"a command fails:\n{details}")


def _read(record: Path, scratch: Path) -> Call:
    arguments, folder, data = json.loads(record.read_text()).values()
    try:
        options = parse_argv_options(["filecheck", *arguments])
        output = unify_newlines(bytes.fromhex(data).decode())
    except RuntimeError as error:
        raise Error(f"filecheck does not take '{shlex.join(arguments)}': {error}") from None
    except UnicodeDecodeError:
        raise Error("what reaches filecheck is not UTF-8 text") from None
    named = options.match_filename
    options.match_filename = os.path.realpath(os.path.join(folder, named))
    flags = [word for word in arguments if word != named]
    return Call(flags, options, output.replace(str(scratch), SCRATCH))
