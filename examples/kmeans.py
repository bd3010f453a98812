"""K-means: a kernel finds each point's nearest centre, and host tasks move the centres.

Feature f of point p is at f * n + p, and the centres lie one after another.
"""

import numpy as np

from gpuopt import dfssl
from gpuopt.dfssl import (
    Buffer,
    In,
    InOut,
    Kernel,
    KernelContainer,
    Out,
    Range1D,
    Task,
    f32,
    f64,
    i32,
)

GROUP, SHARES = 64, 32
nearest_centre = Kernel(KernelContainer("kmeans.cl"), "nearest_centre")(In, In, Out, In, In, In)


@dfssl.program
def cluster(points: Buffer[f32], centres: Buffer[f32], features: i32, rounds: i32):
    """Moves the centres, and returns the one that each point belonged to in the last round."""
    n, k = i32(len(points) // features), i32(len(centres) // features)
    nearest = Buffer.alloc(i32, n)
    each_point = Range1D(GROUP, (n + GROUP - 1) // GROUP)
    for _ in range(rounds):
        nearest_centre.using(each_point)(points, centres, nearest, n, k, features)
        move_centres(points, centres, nearest, k, features)
    return nearest


def move_centres(points, centres, nearest, k, features):
    """Each share of the points has a table: for each centre, the features' sums and a count."""
    n, width = len(nearest), features + 1
    size = k * width + 8  # With a cache line to spare, which keeps the tasks apart.
    tables = Buffer.alloc(f64, SHARES * size)
    for share in range(SHARES):
        start, stop = n * share // SHARES, n * (share + 1) // SHARES
        table, mine = tables + share * size, nearest + start
        with Task(points, mine, table)(In, In(stop - start), InOut(size)):
            for p in range(stop - start):
                row = mine[p] * width
                for f in range(features):
                    table[row + f] += points[f * n + start + p]
                table[row + features] += 1

    with Task(tables, centres)(InOut, InOut):
        for share in range(1, SHARES):
            for i in range(size):
                tables[i] += tables[share * size + i]
        for c in range(k):
            count = tables[c * width + features]
            if count > 0:
                for f in range(features):
                    centres[c * features + f] = tables[c * width + f] / count


@dfssl.program
def cluster_random_points(n: i32, k: i32, rounds: i32):
    dfssl.set_random_seed(1)
    points, centres = Buffer.alloc(f32, 3 * n), Buffer.alloc(f32, 3 * k)
    points.map(lambda _: dfssl.rand(f32(0), f32(1)))
    centres.map(lambda _: dfssl.rand(f32(0), f32(1)))
    cluster(points, centres, 3, rounds)
    with Task(centres)(In):
        for c in range(k):
            at = centres + 3 * c
            print(f"centre {c}: {at[0]:.3f} {at[1]:.3f} {at[2]:.3f}")


def expected_clusters(points, centres, rounds):
    """`points` has a row for each feature, and `centres` one for each centre."""
    points, centres = points.astype(np.float64), centres.astype(np.float64)
    for _ in range(rounds):
        nearest = ((centres**2).sum(axis=1) - 2 * points.T @ centres.T).argmin(axis=1)
        counts = np.bincount(nearest, minlength=len(centres))
        sums = np.transpose([np.bincount(nearest, row, len(centres)) for row in points])
        centres[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
    return centres, nearest


if __name__ == "__main__":
    cluster_random_points(100_000, 8, 100)
