"""An executable launches a kernel as gpu-run does, and its result is the arrays that it writes."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt

KERNELS = Path(__file__).with_name("kernels.cl")


@pytest.fixture
def launch(built, run):
    def call(kernel, *words, device="cpu", fixed=(), **options):
        sizes = (f"--local-size={size}" for size in fixed)
        program = built(
            KERNELS, f"--device={device}", f"--entry={kernel}", *sizes, sanitized=device == "cpu"
        )
        return run(program, *words, **options)

    return call


@pytest.mark.thorough
def test_vectors(launch, tmp_path, device):
    (tmp_path / "xs.csv").write_text("x,y\n1,2\n3,4\n")
    done = launch("scale", "@xs.csv", "zeros:2", "[10,100,0.5]", "--global-size", 2, device=device)
    assert done.stdout == "[[10.5, 200.5], [30.5, 400.5]]\n"
    range_ = "--global-size=1", "--global-offset=1"
    launch(
        "scale", "[[1,2],[3,4]]", "[0,0,0,0]", "[1,1,0.5]", *range_, "-o", "ys.npy", device=device
    )
    assert np.load(tmp_path / "ys.npy").tolist() == [0, 0, 3.5, 4.5]


@pytest.mark.thorough
def test_structs(launch, tmp_path, device):
    words = "(1, 0.5, [10, 0])", "zeros:2", 1, "--global-size=2", "--local-size=1"
    launch("move", "[(1, 2, [0, 1]), Point(3, 4, [2, 3])]", *words, "-o", "out.npz", device=device)
    saved = np.load(tmp_path / "out.npz")
    assert saved["file"].tolist() == [0, 1] and saved["file"].dtype == np.uint32
    np.save(tmp_path / "points.npy", saved["points"])
    done = launch("move", "@points.npy", *words, device=device)
    assert (
        done.stdout == "points = [Point(3, 3.0, [0, 21]), Point(5, 5.0, [2, 23])]\nfile = [0, 1]\n"
    )


@pytest.mark.parametrize(
    "size", [(1,), (1000,), (1009,), (7, 100), (4096, 3), (100, 100), (2, 3, 512), (0, 4)]
)
def test_groups_are_chosen_as_in_python(launch, size):
    gpuopt.load(KERNELS, device="cpu")["sizes"](seen := np.zeros(6, np.int64), global_size=size)
    done = launch("sizes", "zeros:6", "--global-size", ",".join(map(str, size)))
    assert done.stdout == f"{seen.tolist()}\n"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("options", "first", "count"),
    [
        (["--global-size=1000"], 0, 1000),
        (["--global-size=1024"], 0, 1024),
        (["--global-size=3"], 0, 3),
        (["--global-size=96", "--local-size=32"], 0, 96),
        (["--global-size=96", "--local-size=48"], 0, 96),
        (["--global-size=96", "--local-size=32", "--global-offset=5"], 5, 96),
    ],
)
def test_code_for_fixed_sizes_serves_only_those(launch, device, options, first, count):
    done = launch("count", "[0]", *options, device=device, fixed=(32, 256))
    assert done.stdout == f"[{sum(range(first + 1, first + count + 1))}]\n"


@pytest.mark.thorough
def test_a_required_size(launch):
    assert (
        launch("fixed", "zeros:2,8", "--global-size=8,2").stdout
        == "[[0, 1, 2, 3, 0, 1, 2, 3], [4, 5, 6, 7, 4, 5, 6, 7]]\n"
    )
    done = launch("fixed", "zeros:16", "--global-size=16", status=1)
    assert "global_size (16,) does not fit reqd_work_group_size(4, 2, 1)" in done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["scale", "[]", "[]", "[1,1,1]"], "needs --global-size"),
        (["scale", "[1]", "[]", "[1,1,1]", "--global-size=0"], "4 bytes are no whole number"),
        (["scale", "[]", "[]", "[1,1]", "--global-size=0"], "expected 4 values in a row, got 2"),
        (["scale", "[1,2]", "[]", "[1,1,1]", "--global-size=1"], "kernels.cl:8:"),
        (["move", "--global-size=1", "-oa.npy"], "save them as .npz"),
        (["move", "[]", "(1,1,[1,1])", "[]", "-1", "--global-size=1"], "local memory for -1"),
        (
            ["sizes", "[]", "--global-size=10", "--local-size=3"],
            "(3,) does not divide global_size (10,)",
        ),
        (["sizes", "[]", "--global-size=8192", "--local-size=8192"], "cpu takes at most 4096"),
        (["sizes", "[]", "--global-size=8,8", "--local-size=8"], "as many dimensions"),
        (["sizes", "[]", "--global-size=99999999999999999999"], "is too large"),
    ],
)
def test_mistakes(launch, words, cause):
    assert cause in launch(*words, status=1).stderr


@pytest.mark.thorough
def test_pointers_to_void_and_to_unions(launch, run, tmp_path):
    np.save(tmp_path / "big.npy", np.array([5, 7], ">i4"))
    words = "[0]", "@big.npy", "zeros:2", "--global-size=1"
    assert launch("raw", *words).stdout == "[5]\n"
    assert run("gpu-run", KERNELS, "--entry=raw", "--device=cpu", *words).stdout == "[5]\n"
    assert launch("raw", "[0]", "@big.npy", "@big.npy", "--global-size=1").stdout == "[12]\n"
    np.save(tmp_path / "halves.npy", np.array([1, 2], ">f2"))
    done = launch("raw", "[0]", "@halves.npy", "zeros:2", "--global-size=1")
    assert done.stdout == f"[{np.array([1, 2], 'f2').view('i4')[0]}]\n"
