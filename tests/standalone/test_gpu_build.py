"""The command's own mistakes and failures, after which every file is as it was."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
QUICK = "--device=cpu", "--cpu=native"


@pytest.fixture
def build(run, tmp_path):
    for file in ("quotients.hywar", "values.fugl", "kernels.cl"):
        shutil.copy(HERE / file, tmp_path)
    (tmp_path / "bad.hywar").write_text("let xs :: [Int] in sum ys")
    return lambda *words, **options: run("gpu-build", *words, **options)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "environment", "cause"),
    [
        (["bad.hywar"], {}, "bad.hywar:1:24: error: "),
        (["absent.hywar"], {}, "cannot read 'absent.hywar'"),
        (["values.fugl", "--entry=int"], {}, "did you mean 'ints'"),
        (["quotients.hywar", "--device=interp"], {}, "cannot build for the device 'interp'"),
        (["quotients.hywar", "--cpu=haswel"], {}, "did you mean 'haswell'"),
        (["quotients.hywar", "--cpu=i386"], {}, "unknown processor 'i386'"),
        (["quotients.hywar", "--device=cuda", "--arch=sm_50"], {}, "not a supported architecture"),
        (["quotients.hywar", "--device=cuda", "--arch=sm_99"], {}, "ptxas cannot assemble"),
        (["quotients.hywar", "--local-size=8"], {}, "--local-size is for kernels"),
        (["quotients.hywar"], {"CC": "no-such-cc"}, "cannot run 'no-such-cc'"),
        (["quotients.hywar"], {"LDFLAGS": "-lno-such-library"}, "no-such-library"),
    ],
)
def test_a_failed_build_changes_nothing(build, tmp_path, words, environment, cause):
    (tmp_path / "libq.so").write_text("earlier")
    (tmp_path / "q.h").write_text("/* Written by gpu-build. */ earlier")
    before = contents(tmp_path)
    done = build(*QUICK, *words, "-o", "libq.so", "--emit=lib", env=environment, status=1)
    assert cause in done.stderr and "Traceback" not in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["quotients.hywar", "-o", "quotients.hywar"], "is a source of the program"),
        (
            ["quotients.hywar", "-o", "libmine.so", "--emit=lib"],
            "'mine.hpp' was not written by gpu-build",
        ),
        (["quotients.hywar", "-o", "q.h", "--emit=lib"], "cannot be a library"),
        (["quotients.hywar", "-o", "/dev/stdout", "--emit=lib"], "cannot be a library"),
        (["quotients.hywar", "-o", "no/p"], "there is no such folder"),
        (["quotients.hywar", "-o", "."], "it is a folder"),
        (["values.fugl", "-o", "p"], "with --entry"),
    ],
)
def test_what_cannot_be_written(build, tmp_path, words, cause):
    (tmp_path / "mine.hpp").write_text("// mine")
    before = contents(tmp_path)
    assert cause in build(*words, *QUICK, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "words",
    [
        ["quotients.hywar"],
        ["a.py", "-op"],
        ["values.fugl", "-op", "--entry=a", "--entry=b"],
        ["values.fugl", "-op", "--device=cpu", "--arch=sm_90"],
    ],
)
def test_wrong_usage(build, words):
    assert "usage: gpu-build" in build(*words, status=2).stderr


@pytest.mark.thorough
def test_a_build_replaces_an_earlier_one_and_is_the_same_each_time(build, run, tmp_path):
    (tmp_path / "p").write_text("earlier")
    build("quotients.hywar", "-op", *QUICK)
    first = (tmp_path / "p").read_bytes()
    assert run("./p", "[2]", 4).stdout == "([2], 2)\n"
    build("quotients.hywar", "-op", *QUICK)
    assert (tmp_path / "p").read_bytes() == first


@pytest.mark.thorough
def test_a_damaged_runtime_in_the_cache_is_compiled_again(build, run, tmp_path):
    build("quotients.hywar", "-op", *QUICK)
    shutil.copytree(os.environ["GPUOPT_CACHE_DIR"], cache := tmp_path / "cache")
    entries = list(cache.glob("*.gpuopt"))  # lit keeps a folder there too.
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-100])
    build("quotients.hywar", "-oq", *QUICK, env={"GPUOPT_CACHE_DIR": str(cache)})
    assert run("./q", "[2]", 4).stdout == "([2], 2)\n"


@pytest.mark.thorough
def test_the_compilers_options(build, run, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *out) { out[0] = N; }")
    build("k.cl", "-ok", "-DN=7", "--unchecked", "--fast-math", *QUICK)
    assert run("./k", "[0]", "--global-size=1").stdout == "[7]\n"
    assert b"k.cl:1:37" not in (tmp_path / "k").read_bytes()
    build("k.cl", "-ok", "-DN=7", *QUICK)
    assert "k.cl:1:37" in run("./k", "[]", "--global-size=1", status=1).stderr


@pytest.mark.thorough
def test_a_build_without_optimisation(build, run, tmp_path):
    (tmp_path / "p.hywar").write_text("let xs :: [Int] in sum (map (* 2) xs)")
    assert "fused" in build("p.hywar", "-op", "--remarks", *QUICK).stderr
    assert "fused" not in build("p.hywar", "-op", "--remarks", "--no-optimize", *QUICK).stderr
    assert run("./p", "[1, 2, 3]").stdout == "12\n"


@pytest.mark.thorough
def test_remarks_come_once_for_each_kind_of_device(build, run):
    lines = build("quotients.hywar", "-op", "--remarks").stderr.splitlines()
    on_cpu = [line.replace("for cpu: ", "") for line in lines if "for cpu: " in line]
    expected = run("gpu-run", "quotients.hywar", "[]", 1, "--remarks", "--device=cpu").stderr
    assert on_cpu == expected.splitlines() != []
    assert any("for cuda: " in line for line in lines)


@pytest.mark.thorough
def test_kernels_that_were_lowered_for_another_gpu(build, run):
    run("gpu-opt", "quotients.hywar", "-p", "lower-to-cuda", "-o", "q.mlir")
    assert (
        "lowered for sm_90, not sm_75" in build("q.mlir", "-oq", "--device=cuda", status=1).stderr
    )


def test_ctrl_c_leaves_nothing_behind(build, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    (tmp_path / "cc").write_text("#!/bin/sh\nkill -INT 0\n")
    (tmp_path / "cc").chmod(0o755)
    environment = os.environ | {"CC": "./cc", "TMPDIR": str(temporary)}
    command = ["gpu-build", "quotients.hywar", "-op", *QUICK]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, start_new_session=True, timeout=300
    )
    assert done.returncode == -signal.SIGINT
    assert not list(temporary.iterdir()) and not (tmp_path / "p").exists()
