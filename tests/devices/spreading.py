"""Checks that need two OpenCL devices, which PoCL gives only if it is told before it starts."""

import numpy as np
import pytest

import gpuopt

from .programs import KERNEL, check_steps, fill_in_groups, follow, random_steps, two_fills
from .timelines import of, read

LENGTH = 1 << 16


def places_of_kernels(run, *arguments):
    with gpuopt.profile(trace="timeline.json"):
        run(*arguments)
    return [(kernel.name, kernel.process) for kernel in of("kernel", read("timeline.json"))]


def check_two_fills():
    program, ids = two_fills.compile(device="opencl"), np.arange(64)
    np.testing.assert_array_equal(program(64, 3), 1 + ids + (1000 + ids) // 3)
    places = places_of_kernels(program, 64, 3)
    assert [name for name, _ in sorted(places)] == ["add", "fill", "fill + divide"]
    assert {place for name, place in places if "fill" in name} == {"opencl:0", "opencl:1"}
    with pytest.raises(gpuopt.RunError, match=r"steps\.cl:20:.*division by zero"):
        program(64, 0)
    np.testing.assert_array_equal(program(64, 1), 1001 + 2 * ids)

    places = places_of_kernels(two_fills.compile(device="opencl:1"), 64, 3)
    assert {place for _, place in places} == {"opencl:1"}


def check_errors_name_their_device():
    program = fill_in_groups.compile(device="opencl")
    for number, sizes in enumerate([(1 << 19, 1), (1, 1 << 19)]):
        with pytest.raises(gpuopt.RunError, match=f"has 524288 items.* on opencl:{number}"):
            program(*sizes)


def check_views():
    program, data = follow.compile(device="opencl"), np.arange(LENGTH, dtype=np.uint32)
    chains = [(KERNEL, 1000 * chain, 9000, 1000) for chain in range(4)] * 50
    with gpuopt.profile() as counts:
        places = [place for _, place in places_of_kernels(check_steps, program, data, chains)]
    assert places.count("opencl:0") == places.count("opencl:1") == 100
    assert (counts.bytes_to_device, counts.bytes_to_host) == (4 * 6000, 4 * 4000)

    for seed in range(10):
        steps = random_steps(np.random.default_rng(seed), LENGTH, 100)
        check_steps(program, gpuopt.to_device(data, "opencl") if seed % 2 else data, steps)


if __name__ == "__main__":
    check_two_fills()
    check_errors_name_their_device()
    check_views()
    print("ok")
