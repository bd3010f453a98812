"""Calls the functions of fugl_peers.cu. Each of these allocates, and returns the call to time."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

import gpuopt
from foreign import bind
from fugl_problems import CLUSTERS, Columns, Run
from gpu import DEVICE, resident
from timing import Invalid

BUCKETS = RUN = 16


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._library.describe_error.restype = ctypes.c_char_p
        self.version = "{}.{}".format(*divmod(self._library.compiler_version(), 100))

    def bind(self, name: str, *arguments: Any) -> Run:
        """The call returns its last argument, which is where a result goes."""
        call = bind(getattr(self._library, name), *arguments, returns=ctypes.c_int)

        def run() -> Any:
            if status := call():
                raise Invalid(f"{name} failed: {self._library.describe_error(status).decode()}")
            return arguments[-1]

        return run

    def temp(self, count: int) -> tuple[gpuopt.DeviceArray, int]:
        """CUB's working memory for that many elements, and its size."""
        size = self.bind("measure_temp", count, np.zeros(1, np.uint64))().item()
        return _zeros(size, np.uint8), size

    def scanner(self, counts: Any) -> Run:
        return self.bind("scan", counts, len(counts), *self.temp(len(counts)))


def permutations(library: Library, alphabet: str, letters: int, wanted: int) -> Run:
    codes = resident(np.array(list(alphabet.encode()), np.uint8))
    found, on_host = _zeros(1, np.int64), np.zeros(1, np.int64)
    run = library.bind("permutations", codes, len(codes), letters, wanted, found, on_host)
    return lambda: run().item()


def kmeans(library: Library, points: Columns, guesses: Columns, rounds: int, threads: int) -> Run:
    inputs = resident(points), len(points[0]), resident(guesses), rounds, threads
    return library.bind("kmeans", *inputs, _zeros(3 * CLUSTERS, np.float64), _like(guesses))


def radix_sort(library: Library, keys: np.ndarray) -> Run:
    counts = _zeros(BUCKETS * -(-len(keys) // RUN), np.int32)
    scratch = counts, *library.temp(len(counts))
    return library.bind("radix_sort", resident(keys), len(keys), *scratch, *_like((keys, keys)))


def library_sort(library: Library, keys: np.ndarray) -> Run:
    temp = library.temp(len(keys))
    return library.bind("library_sort", resident(keys), len(keys), *temp, *_like((keys,)))


def nbody(library: Library, bodies: Columns, dt: float) -> Run:
    return library.bind("nbody", resident(bodies), len(bodies[0]), dt, _like(bodies))


def _zeros(count: int, dtype: Any) -> gpuopt.DeviceArray:
    return gpuopt.zeros(count, dtype, DEVICE)


def _like(arrays: Columns) -> tuple[gpuopt.DeviceArray, ...]:
    return tuple(_zeros(len(array), array.dtype) for array in arrays)
