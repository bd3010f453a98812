"""Calls the functions of fugl_peers.c. Each of these allocates, and returns the call to time."""

import ctypes

import numpy as np

from foreign import bind, filling
from fugl_problems import Columns, Run


def permutations(library: ctypes.CDLL, alphabet: str, letters: int, wanted: int) -> Run:
    codes = np.frombuffer(alphabet.encode(), np.uint8)
    return bind(library.permutations, codes, len(codes), letters, wanted, returns=ctypes.c_int64)


def kmeans(library: ctypes.CDLL, points: Columns, guesses: Columns, rounds: int) -> Run:
    count = len(points[0])
    labels, centres = np.zeros(count, np.int32), tuple(map(np.zeros_like, guesses))
    return filling(library.kmeans, points, count, guesses, rounds, labels, centres)


def radix_sort(library: ctypes.CDLL, keys: np.ndarray) -> Run:
    return filling(library.radix_sort, keys, len(keys), np.zeros_like(keys), np.zeros_like(keys))


def nbody(library: ctypes.CDLL, bodies: Columns, dt: float) -> Run:
    pulls, moved = tuple(map(np.zeros_like, bodies[:3])), tuple(map(np.zeros_like, bodies))
    return filling(library.nbody, bodies, len(bodies[0]), dt, pulls, moved)
