"""The suite for a time loop of small kernels on a GPU, beside the same loop in CUDA C++."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from fugl_cuda_peers import Library
from gpu import DEVICE, open_gpu
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, Kernel, KernelContainer, Out, Range1D, f32, i32
from peer_build import start_cuda_build
from report import Table, Verdict, make_row
from timing import Invalid, Schedule, Timing, race

CELLS, STEPS = 4000, 86_400
MOST_MICROSECONDS = 7
PEER = "CUDA C++"

relax = Kernel(KernelContainer("time_loop.cl"), "relax")(In, In, Out)


@dfssl.program
def time_loop(u: Buffer[f32], n: i32, steps: i32):
    v, step = Buffer.alloc(f32, n), relax.with_default_range(Range1D(128, n // 128 + 1))
    for turn in range(steps):
        if turn % 2 == 0:
            step(n, u, v)
        else:
            step(n, v, u)


def _measure(library: Library) -> dict[str, Timing]:
    start = np.random.default_rng(0).random(CELLS, np.float32)
    expected = start
    for _ in range(STEPS):
        expected = 0.5 * expected + 0.25 * (np.roll(expected, 1) + np.roll(expected, -1))
    program = time_loop.compile(device=DEVICE)

    def ours() -> np.ndarray:
        program(u := start.copy(), CELLS, STEPS)
        return u

    with gpuopt.profile() as counts:
        ours()
    if (counts.launches, counts.bytes_to_device, counts.bytes_to_host) != (STEPS, *[4 * CELLS] * 2):
        raise Invalid(f"the cells should go there and back just once, but: {counts}")
    arrays = (gpuopt.zeros(CELLS, np.float32, DEVICE) for _ in range(2))
    peer = library.bind("time_loop", CELLS, STEPS, start, *arrays, np.empty_like(start))
    check = partial(np.array_equal, expected)
    return race({OURS: Contender(ours, check), PEER: Contender(peer, check)}, Schedule(rounds=5))


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    device, name = open_gpu(), f"{STEPS:,} steps on {CELLS} cells"
    if only not in name:
        return
    library = Library(start_cuda_build("time_loop_peers.cu", device.arch).result())
    row = make_row(name, [TimeRatio((PEER,))], partial(_measure, library))
    if not row.failure:
        cost = row.timings[OURS].seconds / STEPS * 1e6
        text = f"{cost:.2f} µs a launch (at most {MOST_MICROSECONDS}), with no transfer in the loop"
        row.verdicts.append(Verdict(cost, cost <= MOST_MICROSECONDS, text))
    yield Table("A time loop", f"{device.description}; nvcc {library.version} -O3", [row])
