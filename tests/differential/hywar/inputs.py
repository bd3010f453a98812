"""The inputs of generated programs: their names, their lengths and their values."""

from typing import NamedTuple

import numpy as np

from .signatures import DTYPES, ELEMENTS, List, Pair, dtype

# The sizes at which some device starts another warp, block, tile or chunk.
TILES = (32, 128, 256, 512, 1024, 2048, 3072, 4096, 8192, 9216, 16384, 32768)


def _name(type_):
    if isinstance(type_, Pair):
        return f"{_name(type_.first)}_{_name(type_.second)}"
    return type_.lower()


# A program declares those of these that it uses.
INPUTS = {
    **{f"{_name(element)}s": List(element) for element in ELEMENTS},
    **{f"more_{_name(scalar)}s": List(scalar) for scalar in DTYPES},
    **{_name(scalar): scalar for scalar in DTYPES},
}


def edges(type_):
    """The values at which arithmetic and conversions go wrong, the plainest first."""
    kind = dtype(type_)
    if kind is np.bool_:
        return np.array([False, True])
    if np.issubdtype(kind, np.integer):
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        beyond_int = [2**31, -(2**31) - 1, 2**32, 2**53 + 1] if kind is np.int64 else []
        return np.array([0, 1, -1, 2, low, high, low + 1, high - 1, 2**24 + 1, *beyond_int], kind)
    info = np.finfo(kind)
    limits = [kind(2**31), kind(2**63)]
    sizes = [0, 1, 0.5, 1.5, 2.5, np.inf, info.max, info.smallest_normal, info.smallest_subnormal]
    sizes += [*limits, *(np.nextafter(limit, kind(0)) for limit in [kind(0.5), *limits])]
    return np.array([np.nan, *(sign * float(size) for size in sizes for sign in (1, -1))], kind)


def _small(random, type_, length):
    if type_ == "Bool":
        return random.random(length) < 0.5
    return random.uniform(-9, 40, length).astype(dtype(type_))


def _odd(random, type_, length):
    """Safe as divisors, and their products never wrap to zero and so forget a factor."""
    return (2 * random.integers(0, 50, length) + 1).astype(dtype(type_))


def _any_bits(random, type_, length):
    if type_ == "Bool":
        return random.random(length) < random.random()
    return np.frombuffer(random.bytes(8 * length), dtype(type_))[:length].copy()


def _edges(random, type_, length):
    return random.choice(edges(type_), length)


def _two_edges(random, type_, length):
    return random.choice(_edges(random, type_, 2), length)


def _zeros(random, type_, length):
    return random.choice([0.0, -0.0], length).astype(dtype(type_))


def _one_edge(random, type_, length):
    """A single element that decides a result or faults, often where a tile is cut short."""
    values = _odd(random, type_, length)
    if length:
        values[random.choice([0, -1, random.integers(length)])] = random.choice(edges(type_)[:7])
    return values


STYLES = [_small, _small, _odd, _odd, _any_bits, _edges, _edges, _two_edges, _zeros, _one_edge]


def _column(random, type_, length):
    if isinstance(type_, Pair):
        return _column(random, type_.first, length), _column(random, type_.second, length)
    return STYLES[random.integers(len(STYLES))](random, type_, length)


class Sample(NamedTuple):
    """A recipe for every input, since Hypothesis cannot draw lists this long itself."""

    length: int
    seed: int

    def argument(self, name):
        # Each input has its own generator, so it stays the same while a program shrinks.
        random = np.random.default_rng([*self, *name.encode()])
        type_ = INPUTS[name]
        if not isinstance(type_, List):
            return _column(random, type_, 1)[0]
        ragged = name.startswith("more") and random.random() < 0.5
        length = random.integers(self.length + 3) if ragged else self.length
        return _column(random, type_.element, length)


def samples(seed, tiles, count):
    """The shortest lengths, then those around `count` of the tiles, in increasing order."""
    chosen = sorted(np.random.default_rng(seed).choice(tiles, count, replace=False).tolist())
    lengths = [0, 1, 2, *(tile + offset for tile in chosen for offset in (-1, 0, 1))]
    return [Sample(length, seed) for length in lengths]
