"""Host code. Each program launches the kernels of the file with its name, and gives its results."""

import numpy as np
from pyopencl import cltypes

from ..pocl import Local

f32, i32, u32 = np.float32, np.int32, np.uint32
PROGRAMS = {}


def program(**defines):
    return lambda function: PROGRAMS.setdefault(function.__name__, (function, defines))


def struct(**fields):
    return np.dtype(list(fields.items()), align=True)


@program(BLOCK=8)
def heat(launch, rng):
    power, before = rng.random((2, 7, 10), f32)
    after = np.zeros_like(before)
    for _ in range(2):
        sizes = i32(10), i32(7), f32(0.1), f32(2)
        launch("heat", (24, 16), (8, 8), i32(2), power, before, after, *sizes)
        before, after = after, before
    return before, after


@program(BLOCK=4)
def alignment(launch, rng):
    similarity, scores = rng.integers(-4, 9, (13, 13), i32), np.zeros((13, 13), i32)
    scores[0] = scores[:, 0] = -3 * np.arange(13)
    for diagonal in range(5):
        first, tiles = max(diagonal - 2, 0), 3 - abs(diagonal - 2)
        numbers = map(i32, (13, 3, diagonal, first))
        launch("align", (4 * tiles,), (4,), similarity, scores, Local(25), Local(16), *numbers)
    return [scores]


@program()
def graph(launch, rng):
    n = 50
    nodes = np.zeros(n, struct(first=i32, degree=np.int16))
    nodes["degree"] = rng.integers(1, 5, n)
    nodes["first"] = np.cumsum(nodes["degree"]) - nodes["degree"]
    edges = rng.integers(1, n, nodes["degree"].sum(), i32)
    frontier, reached, visited = (np.zeros(n, np.int8) for _ in range(3))
    cost, again = np.full(n, -1, i32), np.ones(1, np.int8)
    frontier[0], visited[0], cost[0] = 1, 1, 0
    while again[0]:
        again[0] = 0
        launch("expand", (64,), (32,), nodes, edges, frontier, reached, visited, cost, i32(n))
        launch("advance", (64,), (32,), frontier, reached, visited, again, i32(n))
    return [cost]


@program(BLOCK=8)
def factorise(launch, rng):
    m = rng.random((16, 16), f32) + 8 * np.eye(16, dtype=f32)
    launch("factorise", (16,), (8,), m, Local(64), i32(16))
    return [m]


@program(DOUBLE_PRECISION=1)
def boxes(launch, rng):
    neighbour = struct(side=np.int8, number=i32, offset=np.int64)
    boxes = np.zeros(3, struct(offset=np.int64, count=i32, near=(neighbour, 3)))
    boxes["offset"], boxes["count"] = [0, 6, 12], [2, 0, 3]
    boxes["near"]["number"] = rng.integers(0, 3, (3, 3))
    four = struct(v=float, x=float, y=float, z=float)
    places, sums = rng.random(18 * 4).view(four), np.zeros(18, four)
    settings = np.array((3, 0.5), struct(boxes=i32, alpha=float))[()]
    launch("forces", (16,), (4,), settings, boxes, places, rng.random(18), sums)
    return [sums]


@program()
def nearest(launch, rng):
    places, out = rng.random((101, 2), f32), np.zeros(101, f32)
    launch("distances", (103,), None, places, out, i32(101), cltypes.make_float2(0.5, 2)[()])
    return [out]


@program(DOUBLE_PRECISION=1)
def eliminate(launch, rng):
    n = 4
    a, b, m = rng.random((n, n)) + 4 * np.eye(n), rng.random(n), np.zeros((n, n))
    for t in range(n - 1):
        launch("multipliers", (n - t - 1,), (1,), m, a, i32(n), i32(t), offset=(t + 1,))
        launch("subtract", (n - t, n - t - 1), (1, 1), m, a, b, i32(n), i32(t), offset=(t, t + 1))
    return a, b, m


@program()
def correlation(launch, rng):
    data, result = rng.random((9, 11), f32), np.zeros((11, 11), f32)
    data[:, 3] = 1
    launch("standardise", (16,), (8,), data, f32(9), f32(0.005), i32(11), i32(9))
    launch("correlate", (16,), (8,), result, data, i32(11), i32(9))
    return data, result


@program()
def convolve(launch, rng):
    grid, out = rng.random((4, 5, 7), f32), np.zeros((4, 5, 7), f32)
    depth = np.array([1, -2, 0.5], f32)
    launch("convolve", (8, 6, 4), (4, 3, 2), grid, out, depth, i32(7), i32(5), i32(4))
    return [out]


@program()
def scan(launch, rng):
    values, totals = rng.integers(0, 2**32, 4 * 36, u32), np.zeros(3, u32)
    launch("scan", (36,), (12,), values, values, totals, Local(12), Local(12))
    return values, totals


@program(SINGLE_PRECISION=1, TEAM=4)
def sparse(launch, rng):
    starts = np.cumsum([0, *rng.integers(0, 12, 10)], dtype=i32)
    values, columns = rng.random(starts[-1], f32), rng.integers(0, 20, starts[-1], i32)
    out = np.zeros(10, f32)
    launch("spmv", (48,), (16,), values, rng.random(20, f32), columns, starts, i32(10), out)
    return [out]


@program(SINGLE_PRECISION=1)
def fourier(launch, rng):
    work = rng.random((3, 16, 2), f32)
    wanted = np.fft.fft(work.view(np.complex64)[..., 0])
    launch("transform", (12,), (4,), work)
    np.testing.assert_allclose(work.view(np.complex64)[..., 0], wanted, atol=1e-4)
    return [work]


@program(LIMIT=16)
def bitonic(launch, rng):
    keys, values = rng.integers(0, 2**32, 48, u32), np.arange(48, dtype=np.uint16)
    moved = np.zeros_like(values)
    launch("sort", (24,), (8,), keys, moved, keys, values)
    return keys, moved


@program(BITS=4)
def tally(launch, rng):
    pixels, bins = rng.integers(0, 256, (150, 4), np.uint8), np.zeros(16, u32)
    summary = np.array([(999, 0, 0, 0)], struct(darkest=i32, brightest=i32, seen=u32, total=f32))
    launch("tally", (24,), (8,), pixels, u32(150), bins, summary)
    return bins, summary


@program()
def hashing(launch, rng):
    digests = [np.zeros(20, np.uint64) for _ in range(4)]
    for length, result in zip((3, 5, 6, 7), digests, strict=True):
        launch("search", (20,), (10,), i32(length), i32(rng.integers(3, 9)), result)
    return digests


@program()
def rays(launch, rng):
    names, formats = ["centre", "radius", "finish"], [(f32, 3), f32, i32]
    sphere = np.dtype({"names": names, "formats": formats, "offsets": [0, 16, 20], "itemsize": 32})
    spheres = np.array([([-1, 0, 5], 1.25, 4), ([1.25, 0.5, 4], 1, 4), ([0, -3, 6], 2, 0)], sphere)
    image, light = np.zeros((6, 12, 4), f32), cltypes.make_float3(0.5, 0.5, -rng.random())[()]
    launch("render", (12, 6), (4, 2), spheres, i32(3), light, image)
    return [image]


@program()
def trees(launch, rng):
    nodes = np.zeros(21, struct(children=(i32, 5), keys=(i32, 5), is_leaf=bool))
    keys = np.arange(65) * 2
    for number, (first, step) in enumerate((f, s) for s in (16, 4, 1) for f in range(0, 64, 4 * s)):
        children = 4 * number + 1 + np.arange(5) if step > 1 else rng.integers(0, 999, 5)
        nodes[number] = children, keys[first : first + 4 * step + 1 : step], step == 1
    current, following, answers = np.zeros(12, int), np.zeros(12, int), np.full(12, -1, i32)
    wanted = rng.integers(0, 128, 12, i32)
    launch("find", (48,), (4,), np.int64(2), nodes, current, following, wanted, answers)
    return current, answers


@program()
def filters(launch, rng):
    image = rng.integers(0, 256, (5, 9, 4), np.uint8)
    out = np.zeros_like(image)
    launch("sharpen", (9, 5), None, image, out, i32(9), i32(5))
    return [out]


@program(WIDTH=12)
def spread(launch, rng):
    walls = (rng.random((4, 12)) < 0.2).astype(np.int8)
    labels, rounds = rng.integers(0, 99, (4, 12), i32), np.zeros(4, i32)
    launch("spread", (12, 6), (12, 1), walls, labels, rounds, i32(4))
    return labels, rounds


@program(PRECISION=32, WIDTH=2, TILE=8, TEAM=2, DEPTH=2)
def tuned_product(launch, rng):
    a, b, c = rng.random((4, 16), f32), rng.random((4, 8), f32), rng.random((9, 16), f32)
    wanted = c[1:] + 2 * b.T @ a
    launch("product", (4, 2), (2, 2), i32(16), i32(8), i32(4), f32(2), a, b, c, i32(16))
    np.testing.assert_allclose(c[1:], wanted, 1e-5)
    return [c]


@program()
def cipher(launch, rng):
    texts = [rng.integers(0, 256, length, np.uint8) for length in (33, 22, 7)]
    key = struct(bytes=(np.uint8, 16), order=np.uint8, rounds=np.uint8)
    for order, text in enumerate(texts):
        given = np.array((rng.integers(0, 256, 16), order, 3), key)[()]
        launch("encrypt", (4,), (2,), text, u32(len(text)), given)
    return texts


@program()
def radix(launch, rng):
    keys = rng.integers(0, 2**32, (2, 16), u32)
    wanted = np.take_along_axis(keys, np.argsort(keys >> 5 & 7, kind="stable"), 1)
    launch("split", (8,), (4,), keys, u32(5), Local(16))
    np.testing.assert_array_equal(keys, wanted)
    return [keys]


@program()
def paths(launch, rng):
    vec = struct(x=f32, y=f32, z=f32)
    balls = np.zeros(3, struct(radius=f32, centre=vec, glow=vec, colour=vec, surface=u32))
    balls["radius"], balls["surface"] = [20, 2, 1.5], [0, 1, 0]
    balls["centre"] = [(0, 0, 0), (-2, 0, 6), (2, 0.5, 5)]
    balls["glow"], balls["colour"] = rng.random((2, 9), f32).view(vec)
    image, seeds = np.zeros(32, vec), rng.integers(0, 2**32, 32, u32)
    launch("trace", (32,), (16,), image, seeds, balls, u32(3), i32(8))
    return image, seeds


@program(NX=8)
def fluid(launch, rng):
    before, mass = rng.random((6, 8, 6), f32), np.zeros(1, f32)
    before.view(u32)[..., 5] = rng.integers(0, 3, (6, 8))
    after = np.zeros_like(before)
    launch("collide", (32,), (8,), before, after, mass)
    return after, mass
