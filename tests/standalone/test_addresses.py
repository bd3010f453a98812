"""A kernel that compares pointers is told where its caller's arrays lie."""

import subprocess

import pytest

KERNEL = """kernel void relate(global long *found, int2 idle, global const int *a, global int *b) {
    found[0] = a == b, found[1] = b - a;
}"""
CLIENT = r"""
#include <stdio.h>
#include "relate.h"
int main(void) {
    int32_t xs[4] = {0};
    int64_t found[2];
    for (int gap = 0; gap < 2; gap++) {
        gpuopt_nd_range one = {.rank = 1, .global_size = {1}};
        if (relate_relate(found, 2, 0, 0, xs, 2, xs + gap, 2, &one)) return 1;
        printf("%d %d\n", (int)found[0], (int)found[1]);
    }
}
"""


@pytest.mark.thorough
def test_a_library(built, run, tmp_path):
    (source := tmp_path / "relate.cl").write_text(KERNEL)
    (main := tmp_path / "main.c").write_text(CLIENT)
    library = built(source, "--emit=lib", "--device=cpu", name="librelate.so")
    command = ["cc", main, f"-I{library.parent}", library, "-o", client := tmp_path / "client"]
    subprocess.run(command, check=True)
    assert run(client).stdout == "1 0\n0 1\n"
