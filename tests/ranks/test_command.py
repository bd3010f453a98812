"""`mpiexec gpu-run --distributed`."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SUMS = "let xs :: [Int]\nin plow (+) (map (100 `div`) (filter (/= 7) xs))\n"


@pytest.fixture
def run(mpiexec, tmp_path):
    """Runs a program, by default on the CPU."""

    def run(ranks, name, text, *words, **options):
        (tmp_path / name).write_text(text)
        return mpiexec(ranks, "gpu-run", "--distributed", "--device=cpu", name, *words, **options)

    return run


@pytest.fixture
def old_output(tmp_path):
    """An `out.npy` that must stay as it is, with no other file left beside it."""
    (folder := tmp_path / "results").mkdir()
    (path := folder / "out.npy").write_bytes(b"precious")
    yield path
    deadline = time.monotonic() + 60
    while os.listdir(folder) != ["out.npy"] and time.monotonic() < deadline:
        time.sleep(0.05)
    assert os.listdir(folder) == ["out.npy"] and path.read_bytes() == b"precious"


def errors_in(done):
    return [line for line in done.stderr.splitlines() if "error:" in line]


@pytest.mark.thorough
def test_from_file_to_file(run, tmp_path, device):
    np.save(tmp_path / "in.npy", xs := np.arange(1001, dtype=np.int32) % 9 + 1)
    words = "@in.npy", "-o", "out.npy", f"--device={device}", "--remarks", "--profile-json=p.json"
    done = run(3, "p.hywar", SUMS, *words)
    np.save(tmp_path / "expected.npy", np.cumsum(100 // xs[xs != 7], dtype=np.int32))
    assert (tmp_path / "out.npy").read_bytes() == (tmp_path / "expected.npy").read_bytes()
    assert done.stderr.count("p.hywar:2:4: remark: split over the ranks") == 1
    sent = json.loads((tmp_path / "p.json").read_text())["bytes_to_device"]
    assert sent >= xs.nbytes if device in ("cuda", "opencl") else sent == 0


@pytest.mark.thorough
def test_every_kind_of_argument(run, tmp_path):
    m = np.arange(14).reshape(7, 2)
    np.save(tmp_path / "m.npy", np.asfortranarray(m.astype(">i2")))
    np.save(tmp_path / "pairs.npy", m)
    np.savez(tmp_path / "one.npz", [4])
    (tmp_path / "t.csv").write_text("a,b\n1,0.5\n2,1.5\n")
    text = """let m :: [[Int]], pairs :: [(Int, Int)], one :: [Int], t :: [(Int, Double)],
        piped :: [Int], mixed :: (Int, [Int]), zeros :: [[Int]], k :: Int
    in (map sum m, map snd pairs, one, t, piped, map (+ fst mixed) (snd mixed), zeros, k)"""
    words = "@m.npy", "@pairs.npy", "@one.npz", "@t.csv", "@-", "(1,[2,3])", "zeros:2,1", "k=-3"
    assert run(3, "p.hywar", text, *words, input="5 6\n").stdout == (
        f"({m.sum(1).tolist()}, {m[:, 1].tolist()}, [4], [(1, 0.5), (2, 1.5)], [5, 6], [3, 4], "
        "[[0], [0]], -3)\n"
    )


@pytest.mark.thorough
def test_an_empty_file_to_a_npz(run, tmp_path):
    np.save(tmp_path / "in.npy", np.empty(0, np.int32))
    run(2, "p.hywar", "let xs :: [Int] in (1 : 2 : xs, sum xs)", "@in.npy", "-o", "out.npz")
    assert [part.tolist() for part in np.load(tmp_path / "out.npz").values()] == [[1, 2], 0]


@pytest.mark.thorough
def test_records_with_text_and_an_empty_block(run, tmp_path):
    text = """type Entry { String word, Int64 длина }
    func f([String] words -> [Entry]) {
        map(words, func (String w -> Entry) { Entry(w, length(w)) })
    }"""
    run(3, "p.fugl", text, "[a,long]", "-o", "out.npy")
    saved = np.load(tmp_path / "out.npy")
    assert saved.dtype.names == ("word", "длина") and saved.tolist() == [("a", 1), ("long", 4)]


@pytest.mark.thorough
def test_a_plug_in_language(mpiexec, install_plugin, monkeypatch, tmp_path):
    plugin = ROOT / "examples" / "plugin"
    install_plugin("einsum", "from gpuopt_einsum import UNIVERSE")
    monkeypatch.setenv("PYTHONPATH", os.fspath(plugin), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    words = plugin / "distance.einsum", "[1,2,3]", "[3,4,5]", "--device=cpu", "--remarks"
    done = mpiexec(2, "gpu-run", "--distributed", *words)
    assert done.stdout == "2.0\n"
    assert "split over the ranks" in done.stderr and "gathered" not in done.stderr


@pytest.mark.thorough
def test_a_program_with_no_arrays_prints_once(run):
    text = "func main(-> Int) { print(6 * 7)  3 }"
    assert run(2, "p.fugl", text, status=3).stdout == "42\n"


def test_a_fault_on_one_rank(run, old_output):
    done = run(3, "p.hywar", SUMS, "[1,2,3,4,5,0]", "-o", old_output, status=1)
    assert errors_in(done) == ["p.hywar:2:24: error: division by zero"]


@pytest.mark.thorough
def test_a_fault_while_another_rank_cannot_stop(run, old_output):
    text = """let xs :: [Int], spin s = if s == 1 then s else spin (s * s)
    in map (\\x -> spin (4 `div` x)) xs"""
    done = run(2, "p.hywar", text, "[2,0]", "-o", old_output, status=1)
    assert errors_in(done) == ["p.hywar:2:28: error: division by zero"]


def test_a_rank_that_is_killed_while_it_writes(mpiexec, tmp_path, old_output):
    (tmp_path / "p.hywar").write_text(SUMS)
    script = """if True:
        import os, signal
        from gpuopt.tools import gpu_run
        from gpuopt.tools.distributed import outputs
        from mpi4py import MPI

        def die(block, draft, offset, path):
            assert os.path.exists(draft)
            print("dying", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

        if MPI.COMM_WORLD.rank == 1:
            outputs._write_part = die
        gpu_run.main()"""
    words = "--distributed", "--device=cpu", "p.hywar", "[1,2,3]", "-o", old_output
    done = mpiexec(3, sys.executable, "-c", script, *words, status=None)
    assert done.returncode and "dying" in done.stdout


@pytest.mark.thorough
def test_a_file_that_one_rank_lacks(mpiexec, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    (program := tmp_path / "p.hywar").write_text(SUMS)
    np.save(tmp_path / "a" / "in.npy", [1, 2])
    each = "gpu-run", "--distributed", "--device=cpu", program, "@in.npy"
    first, second = (("-wdir", tmp_path / folder, *each) for folder in "ab")
    done = mpiexec(1, *first, ":", "-n", 1, *second, status=1)
    cause = "cannot read 'in.npy': No such file or directory (on rank 1)"
    assert errors_in(done) == [f"error: argument 'xs': {cause}"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["[1]", "--check-passes"], 2, "--check-passes is for one process"),
        (["[1]", "-o", "nowhere/out.npy"], 1, "cannot write 'nowhere/out.npy'"),
        (["[1,x]"], 1, "argument 'xs'"),
    ],
)
def test_a_mistake_is_reported_once(run, words, status, message):
    (error,) = errors_in(run(2, "p.hywar", SUMS, *words, status=status))
    assert message in error


@pytest.mark.thorough
def test_what_cannot_be_split_is_refused(command, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *xs) { xs[get_global_id(0)] = 1; }")
    done = command("gpu-run", "--distributed", "k.cl", "[0]", "--global-size=1", status=1)
    assert errors_in(done) == ["error: 'k' cannot be distributed: it is a kernel"]


def test_mpi4py_is_missing(command):
    script = "import sys; sys.modules['mpi4py'] = None; from gpuopt.tools.gpu_run import *; main()"
    done = command(sys.executable, "-c", script, "--distributed", "p.hywar", status=1)
    assert done.stderr == "error: a distributed run needs mpi4py: install gpuopt[mpi]\n"
