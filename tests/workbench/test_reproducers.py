"""An internal error names its author, and leaves a file on which it happens again."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import gpuopt
from gpuopt import after
from gpuopt.frontends.hywar import HywarFrontend
from gpuopt.passes.arrays.fuse import Fuse
from gpuopt.passes.functions.seal_entries import SealEntries
from gpuopt.passes.functions.split_tuples import SplitTuples


def advised(text):
    return shlex.split(text.rpartition(", run: ")[2])


def internal_error(path, **options):
    with pytest.raises(gpuopt.InternalError) as raised:
        gpuopt.load(path, device="cpu", **options)
    return raised.value


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--after", "fuse=crash"], "internal error in pass 'crash': KeyError: 'lost'"),
        (["--after", "fuse=behead"], "pass 'behead' left invalid IR"),
        (["-p", "optimize", "-t", "mute"], "internal error in target 'mute': TypeError"),
    ],
    ids=["crash", "invalid", "target"],
)
def test_the_advised_command_fails_alike_without_the_source(
    command, faulty, triple, flags, message
):
    words = ["gpu-opt", triple] if "-t" in flags else ["gpu-run", triple, "[1]"]
    first = command(*words, "--load", faulty, *flags, status=1).stderr
    triple.unlink()
    assert message in first
    assert command(*advised(first), status=1).stderr.splitlines()[0] == first.splitlines()[0]


def test_the_reproducer_is_the_ir_that_the_pass_was_given(faulty, triple):
    error = internal_error(triple, passes=[after("fuse", "crash")])
    assert (error.position.file, error.excerpt.split()[1]) == (str(faulty), 'KeyError("lost")')
    assert isinstance(error.__cause__, KeyError)
    text = Path(error.reproducer).read_text()
    assert text.startswith(f"// RUN: gpu-opt %s --load {faulty} -p crash\n")
    given = gpuopt.compile(text, "mlir", device="interp")
    assert given.ir() == gpuopt.load(triple, device="interp").ir(after="fuse")
    assert given([1, 2]).tolist() == [3, 6]


def test_a_pass_that_runs_twice_is_named_with_its_number(triple, monkeypatch):
    runs = []

    def fail_the_second_time(self, ctx, module):
        runs.append(module)
        assert runs.count(module) == 1

    monkeypatch.setattr(SplitTuples, "apply", fail_the_second_time)
    assert "in pass 'split-tuples:2': AssertionError" in internal_error(triple).message


def test_an_earlier_pass_that_left_invalid_ir_takes_the_blame(faulty, triple, monkeypatch):
    behead = gpuopt.registry.find_passes("behead")[0]
    monkeypatch.setattr(SealEntries, "apply", lambda _, ctx, module: behead.apply(ctx, module))
    monkeypatch.setattr(SplitTuples, "apply", lambda *_: 1 / 0)
    error = internal_error(triple)
    assert error.message.startswith("pass 'seal-entries' left invalid IR")
    assert advised(str(error))[-2:] == ["-p", "seal-entries"]


def test_a_front_end_that_crashes_is_named(triple, monkeypatch):
    monkeypatch.setattr(HywarFrontend, "translate", lambda *_: 1 / 0)
    assert "in front end 'hywar': ZeroDivisionError" in internal_error(triple).message


def test_a_pass_cannot_end_the_process(triple, monkeypatch):
    monkeypatch.setattr(SplitTuples, "apply", lambda *_: sys.exit(0))
    error = internal_error(triple, passes=[gpuopt.after("fuse", "cse")])
    assert "pass 'split-tuples:1': SystemExit" in error.message


def test_the_error_survives_a_folder_that_cannot_be_written(triple, monkeypatch):
    monkeypatch.setattr(Fuse, "apply", lambda *_: 1 / 0)
    monkeypatch.setattr(tempfile, "tempdir", str(triple / "none"))
    error = internal_error(triple)
    assert error.reproducer is None
    assert "pass 'fuse'" in error.message and "no reproducer could be written" in str(error)


def test_odd_paths_and_messages_stay_text(command, faulty, triple, tmp_path):
    odd = Path(shutil.copy(faulty, tmp_path / "it's $(odd) %s.py"))
    odd.write_text(odd.read_text().replace('KeyError("lost")', r'Exception("a\nRUN: b\r}")'))
    first = command("gpu-opt", triple, "--load", odd, "-p", "crash", status=1).stderr
    again = advised(first)
    assert Path(again[1]).read_text().count("RUN:") == 1
    assert "in pass 'crash'" in command("sh", "-c", shlex.join(again), status=1).stderr


def test_no_comment_excuses_an_internal_error(command, faulty):
    text = "func.func private @f()\n// expected-error @unknown {{internal}}"
    flags = "--load", faulty, "-p", "crash", "--verify-diagnostics"
    assert "to reproduce it" in command("gpu-opt", *flags, input=text, status=1).stderr
