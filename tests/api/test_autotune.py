"""Autotuning changes no result, has no effect of its own, and is done once for a size."""

import numpy as np
import pytest

import gpuopt

TRANSPOSE = "let m :: [[Int]] in transpose m"
COUNTING = """
void count(int 32 [] ref m, int 32 [] from, int 32 n) {
    sync for (int 32 i to n) for (int 32 j to n) spawn (deref m)[i * n + j] = from[j * n + i] + (deref m)[i * n + j];
    print(n);
}
"""  # noqa: E501


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUOPT_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_it_searches_once_for_each_size(device, capsys):
    program = gpuopt.compile(TRANSPOSE, "hywar", device=device, autotune=True)
    m = np.arange(120 * 100, dtype=np.int32).reshape(120, 100)
    np.testing.assert_array_equal(program(m), m.T)
    said = capsys.readouterr().err
    assert "[1/" in said
    assert "cells=1024" in said
    assert "autotune: chose" in said
    np.testing.assert_array_equal(program(m[:110]), m[:110].T)
    assert not capsys.readouterr().err

    again = gpuopt.compile(TRANSPOSE, "hywar", device=device, autotune=True)
    np.testing.assert_array_equal(again(m), m.T)
    assert capsys.readouterr().err.startswith("autotune: from the cache")


@pytest.mark.thorough
def test_trial_runs_leave_no_trace(capsys):
    program = gpuopt.compile(COUNTING, "polycute", device="cpu", entry="count", autotune=True)
    m, given = np.ones(80 * 80, np.int32), np.arange(80 * 80, dtype=np.int32)
    with pytest.raises(gpuopt.RunError, match="out of range") as fault:
        program(m.copy(), given[:-1], 80)
    assert fault.value.position.line == 3
    program(m, given, 80)
    np.testing.assert_array_equal(m.reshape(80, 80), given.reshape(80, 80).T + 1)
    out, said = capsys.readouterr()
    assert out == "80\n"
    assert "autotune: chose" in said


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("void main() { print(7); }", "has no tile sizes to choose"),
        ("extern int 32 abs(int 32 x); void main() { print(abs(-7)); }", "it calls C"),
    ],
)
def test_the_command_says_why_it_does_not_search(command, tmp_path, text, reason):
    (tmp_path / "p.pc").write_text(text)
    done = command("gpu-run", "p.pc", "--autotune", "--device=cpu")
    assert done.stdout == "7\n"
    assert reason in done.stderr


def test_it_does_not_go_with_a_check():
    with pytest.raises(gpuopt.InputError, match="cannot be tuned"):
        gpuopt.compile(TRANSPOSE, "hywar", device="cpu", autotune=True, check_passes=True)


@pytest.mark.parametrize("spec", ["tile-on-device{rows=3}", "par-to-kernels{threads=48}"])
def test_a_size_that_cannot_be_is_refused(command, tmp_path, spec):
    (tmp_path / "p.hywar").write_text(TRANSPOSE)
    assert "power of two" in command("gpu-opt", "p.hywar", "-p", spec, status=1).stderr
