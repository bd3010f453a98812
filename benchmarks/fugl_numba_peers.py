"""The kernels of fugl_peers.cu in Numba. Each public function allocates, and returns the call to
time.

Numba widens arithmetic to 64 bits, so what is kept is narrowed again. Indices that the compiler
cannot see to be positive are unsigned, which spares them the test for a negative one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

np.row_stack = np.vstack  # numba-cuda still refers to it, and NumPy 2.5 has dropped it.

from numba import cuda, float32, float64, int32, int64, uint32, uint64  # noqa: E402

from fugl_problems import CLUSTERS, SOFTENING, Columns, Run  # noqa: E402

BLOCK, TALLY_BLOCK = 256, 128
TALLY_ROWS = 3 * CLUSTERS
BUCKETS = RUN = 16
EMPTY_HASH, HASH_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def _ceiling(count: int, each: int) -> int:
    return -(-count // each)


def _upload(arrays: Columns) -> tuple[Any, ...]:
    return tuple(map(cuda.to_device, arrays))


def _like(arrays: Columns) -> tuple[Any, ...]:
    return _upload(tuple(map(np.zeros_like, arrays)))


@cuda.jit(device=True)
def _mix(hash, letter):
    return (hash ^ uint64(letter)) * HASH_PRIME


@cuda.jit
def _try_prefixes(alphabet, letters, wanted, prefixes, found):
    codes = cuda.shared.array(BLOCK, uint32)
    base = uint32(len(alphabet))
    if cuda.threadIdx.x < base:
        codes[cuda.threadIdx.x] = alphabet[cuda.threadIdx.x]
    cuda.syncthreads()
    prefix = cuda.grid(1)
    if prefix >= prefixes:
        return

    start, rest = EMPTY_HASH, uint32(prefix)
    for _ in range(2, letters):
        start = _mix(start, codes[rest % base])
        rest = uint32(rest // base)
    ending = int32(-1)
    for i in range(base):
        hash = _mix(start, codes[i])
        for j in range(base):
            if _mix(hash, codes[j]) == wanted:
                ending = int32(i + base * j)
    if ending >= 0:
        cuda.atomic.max(found, 0, prefix + prefixes * int64(ending))


def permutations(alphabet: str, letters: int, wanted: int) -> Run:
    codes = cuda.to_device(np.array(list(alphabet.encode()), np.uint8))
    prefixes, unsigned = len(alphabet) ** (letters - 2), np.uint64(wanted % 2**64)
    nothing = np.full(1, -1)
    found = cuda.to_device(nothing)
    try_prefixes = _try_prefixes[_ceiling(prefixes, BLOCK), BLOCK]

    def run() -> int:
        found.copy_to_device(nothing)
        try_prefixes(codes, letters, unsigned, prefixes, found)
        return found.copy_to_host().item()

    return run


@cuda.jit
def _tally_points(xs, ys, centre_x, centre_y, totals):
    tallies = cuda.shared.array((TALLY_ROWS, TALLY_BLOCK), float32)
    t = cuda.threadIdx.x
    cx, cy = cuda.local.array(CLUSTERS, float32), cuda.local.array(CLUSTERS, float32)
    for c in range(CLUSTERS):
        cx[c], cy[c] = centre_x[c], centre_y[c]
    for row in range(TALLY_ROWS):
        tallies[row, t] = 0

    for i in range(cuda.grid(1), len(xs), cuda.gridsize(1)):
        x, y = xs[uint32(i)], ys[uint32(i)]
        best, least = uint32(0), float32(0)
        for c in range(CLUSTERS):
            dx, dy = cx[c] - x, cy[c] - y
            distance = dx * dx + dy * dy
            if c == 0 or distance < least:
                best, least = uint32(c), distance
        tallies[best, t] += x
        tallies[CLUSTERS + best, t] += y
        tallies[2 * CLUSTERS + best, t] += float32(1)

    cuda.syncthreads()
    if t < TALLY_ROWS:
        total = float64(0)
        for column in range(TALLY_BLOCK):
            total += tallies[t, (t + column) % TALLY_BLOCK]
        cuda.atomic.add(totals, t, total)


@cuda.jit
def _move_centres(totals, old_x, old_y, new_x, new_y):
    c = cuda.threadIdx.x
    count = totals[2 * CLUSTERS + c]
    new_x[c] = totals[c] / count if count else old_x[c]
    new_y[c] = totals[CLUSTERS + c] / count if count else old_y[c]
    totals[c] = totals[CLUSTERS + c] = totals[2 * CLUSTERS + c] = 0


def kmeans(points: Columns, guesses: Columns, rounds: int, threads: int) -> Run:
    points, centres, guesses = _upload(points), _like(guesses), _upload(guesses)
    totals = cuda.to_device(np.zeros(TALLY_ROWS))
    tally_points = _tally_points[_ceiling(threads, TALLY_BLOCK), TALLY_BLOCK]
    move_centres = _move_centres[1, CLUSTERS]

    def run() -> Any:
        old = guesses
        for _ in range(rounds):
            tally_points(*points, *old, totals)
            move_centres(totals, *old, *centres)
            old = centres
        cuda.synchronize()
        return centres

    return run


@cuda.jit(device=True)
def _digit(key, shift):
    return ((key ^ int32(-(2**31))) >> shift) & (BUCKETS - 1)


@cuda.jit
def _count_digits(keys, shift, threads, counts):
    own = cuda.shared.array((BUCKETS, BLOCK), uint32)
    t, thread = cuda.threadIdx.x, cuda.grid(1)
    if thread >= threads:
        return
    for d in range(BUCKETS):
        own[d, t] = 0
    for i in range(thread * RUN, min(thread * RUN + RUN, len(keys))):
        own[_digit(keys[uint32(i)], shift), t] += 1
    for d in range(BUCKETS):
        counts[uint32(d * threads + thread)] = own[d, t]


@cuda.jit(device=True)
def _claim(own, key, shift, t):
    bucket = _digit(key, shift)
    own[bucket, t] = place = uint32(own[bucket, t] - 1)
    return place


@cuda.jit
def _scatter(keys, shift, threads, ends, result):
    own = cuda.shared.array((BUCKETS, BLOCK), uint32)
    t, thread = cuda.threadIdx.x, cuda.grid(1)
    if thread >= threads:
        return
    for d in range(BUCKETS):
        own[d, t] = ends[uint32(d * threads + thread)]
    start = thread * RUN
    if start + RUN > len(keys):
        for i in range(len(keys) - 1, start - 1, -1):
            result[_claim(own, keys[i], shift, t)] = keys[i]
        return
    held, places = cuda.local.array(RUN, int32), cuda.local.array(RUN, uint32)
    for i in range(RUN):
        held[i] = keys[uint32(start + RUN - 1 - i)]
    for i in range(RUN):
        places[i] = _claim(own, held[i], shift, t)
    cuda.syncwarp(cuda.activemask())  # The stores then leave together, and merge in the cache.
    for i in range(RUN):
        result[places[i]] = held[i]


def radix_sort(keys: np.ndarray, scanner: Callable[[Any], Run]) -> Run:
    """`scanner` takes an array, and gives a call that replaces it with its running sum."""
    threads = _ceiling(len(keys), RUN)
    spare, result = _like((keys, keys))
    keys, counts = cuda.to_device(keys), cuda.device_array(BUCKETS * threads, np.uint32)
    scan = scanner(counts)
    grid = _ceiling(threads, BLOCK), BLOCK
    count_digits, scatter = _count_digits[grid], _scatter[grid]

    def run() -> Any:
        source = keys
        for shift in range(0, 32, 4):
            target = result if shift % 8 else spare
            count_digits(source, shift, threads, counts)
            scan()
            scatter(source, shift, threads, counts, target)
            source = target
        cuda.synchronize()
        return result

    return run


@cuda.jit
def _move_bodies(bodies, dt, moved):
    tile = cuda.shared.array((BLOCK, 4), float32)
    count, t = bodies.shape[1], cuda.threadIdx.x
    i = min(cuda.grid(1), count - 1)
    x, y, z = bodies[0, i], bodies[1, i], bodies[2, i]
    px = py = pz = float32(0)
    for start in range(0, count, BLOCK):
        j = min(start + t, count - 1)
        tile[t, 0], tile[t, 1], tile[t, 2] = bodies[0, j], bodies[1, j], bodies[2, j]
        tile[t, 3] = bodies[6, j] if start + t < count else float32(0)
        cuda.syncthreads()
        for k in range(BLOCK):
            dx, dy, dz = tile[k, 0] - x, tile[k, 1] - y, tile[k, 2] - z
            squared = float32(SOFTENING) + dx * dx + dy * dy + dz * dz
            strength = tile[k, 3] / (squared * math.sqrt(squared))
            px, py, pz = px + dx * strength, py + dy * strength, pz + dz * strength
        cuda.syncthreads()
    if cuda.grid(1) < count:
        vx, vy, vz = bodies[3, i] + px * dt, bodies[4, i] + py * dt, bodies[5, i] + pz * dt
        moved[0, i], moved[1, i], moved[2, i] = x + vx * dt, y + vy * dt, z + vz * dt
        moved[3, i], moved[4, i], moved[5, i], moved[6, i] = vx, vy, vz, bodies[6, i]


def nbody(bodies: Columns, dt: float) -> Run:
    rows = np.array(bodies)
    bodies, moved = _upload((rows, np.zeros_like(rows)))
    columns = tuple(moved[field] for field in range(len(rows)))
    move_bodies = _move_bodies[_ceiling(rows.shape[1], BLOCK), BLOCK]

    def run() -> Any:
        move_bodies(bodies, np.float32(dt), moved)
        cuda.synchronize()
        return columns

    return run
