"""Kernels and host tasks on parts of one buffer: their results, and the bytes that move."""

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, i64, u32

from .programs import ELEMENTS, KERNEL, SUM, TASK, TILE, check_steps, follow, model, random_steps

LENGTH = 1 << 16

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")


@pytest.fixture(scope="module", params=["opencl:0", pytest.param("cuda", marks=pytest.mark.cuda)])
def gpu(request):
    return request.param


@pytest.fixture(scope="module")
def program(gpu):
    return follow.compile(device=gpu)


@pytest.mark.parametrize("resident", [False, True])
def test_random_steps_give_the_sequential_result(program, gpu, resident):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = rng.integers(1 << 32, size=LENGTH, dtype=np.uint32)
        data = gpuopt.to_device(data, gpu) if resident else data
        check_steps(program, data, random_steps(rng, LENGTH, 100))


@pytest.mark.parametrize(
    ("steps", "to_device", "to_host"),
    [
        ([(KERNEL, 0, 5000, 100)], 200, 100),
        ([(KERNEL, 0, 5000, 100), (KERNEL, 5000, 0, 100)] * 200, 200, 200),
        ([(KERNEL, 0, 5000, 100), (KERNEL, 50, 5000, 100)], 250, 150),
        ([(KERNEL, 0, 9000, 4000), (TILE, 4000, 0, 3999), (KERNEL, 0, 9000, 4000)], 8000, 4000),
        ([(KERNEL, 0, 9000, 4000), (SUM, 0, 0, 2000), (KERNEL, 0, 9000, 4000)], 8000, 6000),
        ([(KERNEL, 0, 9000, 4000), (TILE, 2000, 0, 2999), (KERNEL, 0, 9000, 4000)], 10000, 6000),
        ([(KERNEL, 0, 9000, 4000), (ELEMENTS, 7, 0, 1)] * 50, 8000 + 49, 4000 + 49),
    ],
    ids=["once", "time loop", "overlap", "next door", "half read", "half written", "one element"],
)
def test_only_stale_elements_move(program, steps, to_device, to_host):
    with gpuopt.profile() as counts:
        check_steps(program, np.arange(LENGTH, dtype=np.uint32), steps)
    assert (counts.bytes_to_device, counts.bytes_to_host) == (4 * to_device, 4 * to_host)


def test_a_buffer_that_the_host_comes_back_for(gpu):
    """It moves into mapped memory on the way, and leaves that as a result."""

    @dfssl.program
    def rounds(steps: Buffer[i64]):
        data = Buffer.alloc(u32, LENGTH)
        for _ in range(3):
            data.map(lambda x: 3 * x + 1)
            follow(data, steps)
        return data

    steps = [(TASK, 0, LENGTH // 2, LENGTH // 2), (SUM, 0, 0, LENGTH)]
    expected = np.zeros(LENGTH, np.uint32)
    for _ in range(3):
        expected, _ = model(3 * expected + 1, steps)
    program = rounds.compile(device=gpu)
    first, second = program(np.ravel(steps)), program(np.ravel(steps))
    np.testing.assert_array_equal([first, second], [expected, expected])
