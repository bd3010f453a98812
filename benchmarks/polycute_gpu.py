"""The suite for Polycute's examples on an NVIDIA GPU, beside the same algorithms in CUDA C++.

The RBM's samples and its result are on the device. Mandelbrot's image is copied to the host.
"""

import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import gpuopt
import polycute_problems as problems
from case import OURS, Contender, TimeRatio
from fugl_cuda_peers import Library
from fugl_gpu import CUDA
from fugl_problems import Problem, Run
from gpu import DEVICE, open_gpu, resident
from peer_build import start_cuda_build
from report import Table, make_row
from timing import Schedule, Timing, race

SCHEDULE = Schedule(rounds=10, turn_seconds=0.01)
PINNED = "CUDA C++, pinned"
TARGET = TimeRatio((CUDA,), at_most=1.2)


def mandelbrot(library: Library, width: int, height: int, factor: int) -> dict[str, Run]:
    """gpuopt returns an ordinary NumPy array. Memory that was pinned beforehand fills sooner."""
    image = gpuopt.zeros(width * height, np.uint8, DEVICE)
    ordinary, pinned = np.zeros(len(image), np.uint8), np.zeros(len(image), np.uint8)
    draw = partial(library.bind, "mandelbrot", width, height, factor, image)
    runs = {CUDA: draw(ordinary), PINNED: draw(pinned)}
    library.bind("pin", pinned, pinned.nbytes)()
    weakref.finalize(runs[PINNED], library.bind("unpin", pinned))
    return runs


def rbm(
    library: Library, samples: gpuopt.DeviceArray, visible: int, hidden: int, rate: float
) -> dict[str, Run]:
    sizes = visible * hidden, visible, hidden, hidden, hidden, visible
    *room, result = (gpuopt.zeros(size, np.float32, DEVICE) for size in sizes)
    count = len(samples) // visible
    return {CUDA: library.bind("rbm", samples, count, visible, hidden, rate, tuple(room), result)}


class Example(NamedTuple):
    peers: Callable[..., dict[str, Run]]
    entry: str
    size: str
    arguments: tuple[int, ...]
    targets: tuple[TimeRatio, ...] = (TARGET,)

    @property
    def name(self) -> str:
        return f"{self.peers.__name__}, {self.size.format(*self.arguments)}"

    def problem(self) -> Problem:
        return getattr(problems, self.peers.__name__)(*self.arguments)


_IMAGE, _MACHINE = "{0} x {1}, {2} x {2} samples", "{} x {}, {} samples"
EXAMPLES = (
    Example(mandelbrot, "Mandelbrot", _IMAGE, (1024, 768, 16), (TARGET, TimeRatio((PINNED,)))),
    Example(mandelbrot, "Mandelbrot", _IMAGE, (4096, 3072, 2), (TARGET, TimeRatio((PINNED,)))),
    Example(rbm, "Train", _MACHINE, (784, 512, 500)),
    Example(rbm, "Train", _MACHINE, (2048, 2048, 200)),
    Example(rbm, "Train", _MACHINE, (4096, 4096, 100)),
)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    library = Library(start_cuda_build("polycute_peers.cu", device.arch).result())
    rows = [
        make_row(example.name, example.targets, partial(measure, example, library))
        for example in EXAMPLES
        if only in example.name
    ]
    yield Table("Polycute on a GPU", f"{device.description}; nvcc {library.version} -O3", rows)


def measure(example: Example, library: Library) -> dict[str, Timing]:
    text = problems.example_text(example.peers.__name__)
    program = gpuopt.compile(text, "polycute", device=DEVICE, entry=example.entry)
    inputs, check = example.problem()
    arguments = [resident(x) if isinstance(x, np.ndarray) else x for x in inputs]
    runs = {OURS: partial(program, *arguments), **example.peers(library, *arguments)}
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)
