"""Many cases as one kernel, and the numbers that it is given."""

from functools import cache
from itertools import groupby

import numpy as np

from .cases import BYTES, FLOATS, NUMBERS, named, signed, unsigned

EDGES = 32
LENGTH = 1200
"""Of an operand: all pairs of edges, and some random numbers. Every width divides it."""


def dtype_of(element):
    return np.dtype(
        f"{'f' if element in FLOATS else 'u' if element[0] == 'u' else 'i'}{BYTES[element]}"
    )


def _edges(dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 127.5, 1e-30, 2.0**31, 2.0**64, np.inf]
        sizes += [info.max, info.smallest_subnormal * 3]
        return np.array([*sizes, *np.negative(sizes), info.tiny, np.nan], dtype)
    top = 2 ** (8 * dtype.itemsize - 1)
    sizes = [1, 2, 3, 7, 8, 31, 127, 128, 149, 255, 256, 65536, 2**24 + 1, 2**53 + 1, top - 1]
    numbers = [0, top, *sizes, *(-size for size in sizes)]
    return np.array([number % (2 * top) for number in numbers], np.uint64).astype(dtype)


@cache
def operands(element):
    """Rows of x, y and z, and then moderate ones."""
    dtype, rng = dtype_of(element), np.random.default_rng(NUMBERS.index(element))
    edges, spare = _edges(dtype), LENGTH - EDGES**2
    rows = [np.repeat(edges, EDGES), np.tile(edges, EDGES), rng.choice(edges, EDGES**2)]
    if dtype.kind == "f":
        random = rng.uniform(-1, 1, (3, spare)) * 2.0 ** rng.choice([0, 0, 2, 5, 30], (3, spare))
    else:
        random = rng.integers(0, 2**64, (3, spare), np.uint64)
    extreme = np.hstack([rows, random.astype(dtype)])
    moderate = rng.uniform(0.1, 2, (3, LENGTH)) * rng.choice([-1, 1], (3, LENGTH))
    moderate[0, :4] = [0.5, 1.5, -0.5, -1.5]
    table = np.vstack([extreme, moderate.astype(dtype) if dtype.kind == "f" else extreme])
    # Mixed alike for every type, so that a run over the first few meets all kinds of numbers.
    return table[:, np.random.default_rng(0).permutation(LENGTH)].copy()


def _load(element, width, row, is_moderate=False):
    start = f"{element}_in + {(row + 3 * is_moderate) * LENGTH}"
    return f"vload{width}(i, {start})" if width > 1 else f"({start})[i]"


def _block(element, width, is_moderate, cases):
    type_, ints = named(element, width), named("int", width)
    lines = [f"typedef {type_} T; T w; {ints} e;"]
    lines += [f"T {v} = {_load(element, width, k, is_moderate)};" for k, v in enumerate("xyz")]
    lines += [
        f"{element} {v} = {_load(element, 1, k, is_moderate)};" for k, v in enumerate("st", 1)
    ]
    for v, other, row in (("n", "int", 1), ("u", unsigned(element), 1), ("v", signed(element), 2)):
        lines.append(f"{named(other, width)} {v} = {_load(other, width, row)};")
    for row, case in cases:
        start, call = f"{case.result}_out + {row * LENGTH}", case.call
        store = (
            f"vstore{case.count}({call}, i, {start})"
            if case.count > 1
            else f"({start})[i] = {call}"
        )
        lines.append(f"{store};")
    widest = max(width, *(case.count for _, case in cases))
    return f"if (i < {LENGTH // widest}) {{\n" + "\n".join(lines) + "\n}\n"


def source_of(cases):
    """The results of a case fill one row of the array for their type."""

    def shape(pair):
        return pair[1].element, pair[1].width, pair[1].is_moderate

    groups = groupby(sorted(enumerate(cases), key=shape), shape)
    blocks = "".join(_block(*key, list(group)) for key, group in groups)
    parameters = [f"global const {element} *{element}_in" for element in NUMBERS]
    parameters += [f"global {element} *{element}_out" for element in NUMBERS]
    return f"kernel void test({', '.join(parameters)}) {{\nsize_t i = get_global_id(0);\n{blocks}}}"


def arrays_for(cases):
    results = [np.zeros((len(cases), LENGTH), dtype_of(element)) for element in NUMBERS]
    return [*map(operands, NUMBERS), *results]


def results_in(arrays, cases):
    return [arrays[len(NUMBERS) + NUMBERS.index(c.result)][row] for row, c in enumerate(cases)]
