"""The suites for DFSSL's N-body and K-means, beside C with OpenMP and beside CUDA C++.

The data starts and ends on the host, so a time includes the transfers.
"""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from runpy import run_path
from typing import Any, NamedTuple

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from cl_problems import EXAMPLES
from foreign import bind, filling
from fugl_cuda_peers import Library
from gpu import DEVICE, open_gpu
from machine import THREADS, describe_processor
from peer_build import C_FLAGS, build_c, start_cuda_build
from report import Row, Table, Verdict, make_row
from timing import Invalid, Schedule, Timing, race

OPENMP, CUDA = "OpenMP", "CUDA C++"
SCHEDULE = Schedule(rounds=5, settle=True)
A_DAY, MOST_MICROSECONDS = 86_400, 7
CENTRES, FEATURES, ROUNDS = 16, 4, 20


class Peers(NamedTuple):
    c: ctypes.CDLL
    cuda: Library | None = None

    @property
    def name(self) -> str:
        return CUDA if self.cuda else OPENMP

    @property
    def device(self) -> str:
        return DEVICE if self.cuda else "cpu"


def _from_start(run: Callable[[], Any], *pairs: tuple[np.ndarray, np.ndarray]) -> Callable[[], Any]:
    """`run` changes the first array of each pair, which starts each time as the second."""

    def again() -> tuple[Any, ...]:
        for array, start in pairs:
            array[:] = start.ravel()
        return run(), *(array for array, _ in pairs)

    return again


def nbody(peers: Peers, n: int, steps: int) -> dict[str, Timing]:
    example, random, dt = (
        run_path(str(EXAMPLES / "nbody.py")),
        np.random.default_rng(0),
        0.5 / steps,
    )
    masses = random.random(n, np.float32) / n
    start = random.random((2, n, 4), np.float32) * np.float32([1, 1, 1, 0])

    def contender(prepare: Callable[..., Callable[[], Any]]) -> Callable[[], Any]:
        x, v = np.empty((2, 4 * n), np.float32)
        return _from_start(prepare(x, v), (x, start[0]), (v, start[1]))

    program, problem = example["simulate"].compile(device=peers.device), (masses, n, dt, steps)
    ours = contender(lambda x, v: partial(program, masses, x, v, dt, steps))
    peer = contender(partial(bind, peers.c.simulate, *problem, np.zeros(4 * n, np.float32)))
    # NumPy would take minutes over the largest size, and vouches for C at the others.
    expected = peer()[1:] if n > 4096 else example["expected_motion"](masses, *start, dt, steps)
    if peers.cuda:
        room = gpuopt.zeros(17 * n, np.float32, DEVICE)
        peer = contender(partial(peers.cuda.bind, "simulate", *problem, room))
        with gpuopt.profile() as profile:
            ours()
        moved = profile.bytes_to_device + profile.bytes_to_host
        if profile.launches != steps or moved > 4 * (masses.nbytes + start.nbytes):
            raise Invalid(f"{profile.launches} launches moved {moved} bytes")

    def check(result: tuple[Any, ...]) -> bool:
        tolerance = 1e-4 + 2e-8 * steps  # Each step rounds its small change.
        return np.allclose(np.ravel(result[1:]), np.ravel(expected), rtol=0, atol=tolerance)

    return race({OURS: Contender(ours, check), peers.name: Contender(peer, check)}, SCHEDULE)


def kmeans(peers: Peers, n: int) -> dict[str, Timing]:
    """The clusters lie far apart, so that rounding decides no point's centre."""
    example, random = run_path(str(EXAMPLES / "kmeans.py")), np.random.default_rng(0)
    corners = np.float32(np.arange(CENTRES)[:, None] >> np.arange(FEATURES) & 1) * 4
    start = corners + random.random(corners.shape, np.float32) / 2
    points = corners[random.integers(0, CENTRES, n)].T + random.random((FEATURES, n), np.float32)
    wanted_centres, wanted_nearest = example["expected_clusters"](points, start, 2)
    points, (our_centres, centres) = points.flatten(), np.empty((2, start.size), np.float32)

    program = example["cluster"].compile(device=peers.device)
    ours = partial(program, points, our_centres, FEATURES, ROUNDS)
    problem = points, n, CENTRES, FEATURES, ROUNDS
    if peers.cuda:
        address = peers.cuda.bind("allocate_pinned", 4 * n, np.zeros(1, np.uint64))().item()
        nearest = np.ctypeslib.as_array((ctypes.c_int32 * n).from_address(address))
        mover = ctypes.cast(peers.c.move_centres, ctypes.c_void_p).value
        room = gpuopt.zeros(points.size + start.size + n, np.float32, DEVICE)
        peer = peers.cuda.bind("cluster", *problem, mover, room, centres, nearest)
    else:
        peer = filling(peers.c.cluster, *problem, centres, np.zeros(n, np.int32))

    def check(result: tuple[Any, ...]) -> bool:
        is_close = np.allclose(result[1], wanted_centres.ravel(), rtol=1e-6)
        return is_close and np.array_equal(result[0], wanted_nearest)

    runs = {
        OURS: _from_start(ours, (our_centres, start)),
        peers.name: _from_start(peer, (centres, start)),
    }
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)


def _rows(peers: Peers, only: str, bodies: int, log2_points: int) -> Iterator[Row]:
    day = f"N-body, 16 bodies, {A_DAY:,} steps"
    cases = {
        day: partial(nbody, peers, 16, A_DAY),
        f"N-body, {bodies:,} bodies, 10 steps": partial(nbody, peers, bodies, 10),
        f"K-means, 2^{log2_points} points, {ROUNDS} rounds": partial(kmeans, peers, 2**log2_points),
    }
    for name in (name for name in cases if only in name):
        row = make_row(name, [TimeRatio((peers.name,))], cases[name])
        if name == day and peers.cuda and not row.failure:
            cost = row.timings[OURS].seconds / A_DAY * 1e6
            text = f"{cost:.2f} µs a launch (under {MOST_MICROSECONDS})"
            row.verdicts.append(Verdict(cost, cost < MOST_MICROSECONDS, text))
        yield row


def _c_peers() -> ctypes.CDLL:
    library = ctypes.CDLL(str(build_c("dfssl_peers.c", "-fopenmp")))
    bind(library.use_threads, THREADS)()
    return library


def run_cpu(only: str, log2_size: int | None) -> Iterator[Table]:
    peers = Peers(_c_peers())
    version = bind(peers.c.compiler_version, returns=ctypes.c_char_p)().decode()
    setting = f"{describe_processor()}; gcc {version} {' '.join(C_FLAGS)} -fopenmp"
    yield Table("DFSSL on the CPU", setting, list(_rows(peers, only, 4096, 20)))


def run_gpu(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    cuda = Library(start_cuda_build("dfssl_peers.cu", device.arch).result())
    setting = f"{device.description}; {describe_processor()}; nvcc {cuda.version} -O3"
    yield Table("DFSSL on a GPU", setting, list(_rows(Peers(_c_peers(), cuda), only, 65_536, 22)))
