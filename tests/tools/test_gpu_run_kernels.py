"""`gpu-run` launches a kernel, and its result is the arrays that it writes."""

import numpy as np
import pytest

import gpuopt
from gpuopt.tools.values import kernels

SOURCE = """
#include <point.h>
kernel void scale(global const float2 *xs, global float2 *ys, float2 by) {
    ys[get_global_id(0)] = xs[get_global_id(0)] * by + BIAS;
}
kernel void move(global Point *points, Point by, global int *file, local int *spare) {
    points[get_global_id(0)].x += by.x;
    points[get_global_id(0)].y += by.y;
    file[get_global_id(0)] = spare[0] = get_group_id(0);
}
"""
OPTIONS = "k.cl", "-DBIAS=0.5f", "-I", "include", "--device=interp", "--entry"


@pytest.fixture
def run(command, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/point.h").write_text("typedef struct { short x; float y; } Point;")
    (tmp_path / "k.cl").write_text(SOURCE)
    return lambda *words, **options: command("gpu-run", *OPTIONS, *words, **options)


@pytest.mark.thorough
def test_vectors(run, tmp_path):
    (tmp_path / "xs.csv").write_text("x,y\n1,2\n3,4\n")
    done = run("scale", "@xs.csv", "zeros:2", "[10,100]", "--global-size", 2)
    assert done.stdout == "[[10.5, 200.5], [30.5, 400.5]]\n"
    range_ = "--global-size=1", "--global-offset=1"
    run("scale", "[[1,2],[3,4]]", "[0,0,0,0]", "[1,1]", *range_, "-o", "ys.npy")
    assert np.load(tmp_path / "ys.npy").tolist() == [0, 0, 3.5, 4.5]


@pytest.mark.thorough
def test_structs(run, tmp_path):
    words = "(1, 0.5)", "zeros:2", 1, "--global-size=2", "--local-size=1"
    run("move", "[(1, 2), Point(3, 4)]", *words, "-o", "out.npz")
    saved = np.load(tmp_path / "out.npz")
    assert saved["file"].tolist() == [0, 1]
    np.save(tmp_path / "points.npy", saved["points"])
    done = run("move", "@points.npy", *words)
    assert done.stdout == "points = [Point(3, 3.0), Point(5, 5.0)]\nfile = [0, 1]\n"


UNIONS = """
typedef union { int bits; float value; } Word;
typedef struct { int tag; Word word; } Tagged;
kernel void k(global Word *words, global Tagged *tagged, Word more, global void *any) {
    words[1].value = words[0].value + tagged[0].word.value + more.value;
    tagged[0].tag = *(global int *)any;
}
"""


def test_unions_come_from_numpys_files_or_as_bytes(tmp_path, printed):
    program = gpuopt.compile(UNIONS, "opencl", device="interp")

    def launch(*given):
        for place, array in enumerate(given):
            np.save(tmp_path / f"{place}.npy", array)
        words = [g if type(g) is str else f"@{tmp_path}/{n}.npy" for n, g in enumerate(given)]
        program(*(arguments := kernels.read(words, program.signature)), global_size=1)
        return printed(kernels.deliver, arguments, program.signature, None)

    one, tagged = "0, 0, 128, 63", np.array([(0, 2)], [("tag", "i4"), ("word", "f4")])
    lines = launch(np.array([1, 0], ">f4"), tagged, np.float32(4), np.array([(9, 0)], "i4,f8"))
    assert lines == ["words = [1.0, 7.0]", "tagged = [Tagged(9, 2.0)]"]
    lines = launch("zeros:2", f"[[0, 0, 0, 0, {one}]]", "[0, 0, 0, 0]", "[5, 0, 0, 0]")
    assert lines == [f"words = [[0, 0, 0, 0], [{one}]]", f"tagged = [[5, 0, 0, 0, {one}]]"]
    with pytest.raises(gpuopt.InputError, match="expected the 4 bytes of Word, got 8"):
        launch("zeros:2", "zeros:1", np.float64(1), "zeros:4")


@pytest.mark.thorough
def test_mistakes(run, command):
    assert "needs --global-size" in run("scale", status=1).stderr
    assert "as in 64,64" in run("scale", "--global-size=2x2", status=2).stderr
    assert "save them as .npz" in run("move", "--global-size=1", "-oa.npy", status=1).stderr
    done = command("gpu-opt", "k.cl", "-Iinclude", "-D", "short=shrot", status=1)
    assert "point.h:1:18: error: there is no type 'shrot'" in done.stderr
    assert "{ short x; float y; }" in done.stderr
