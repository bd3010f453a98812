"""Finds the cheapest way down a grid, where each step goes straight down or one cell aside."""

import numpy as np

from gpuopt import clop

DESCEND = """
Horizontal NDRange(r : 1 .. rows, c : 0 .. cols) {
    int left = total[r - 1, max(c - 1, 0)], right = total[r - 1, min(c + 1, cols - 1)];
    total[r, c] = cost[r, c] + min(total[r - 1, c], min(left, right));
}
"""


def totals(cost, device=None):
    """For each cell, the least that it costs to get there from the top row."""
    rows, cols = cost.shape
    total = np.empty_like(cost)
    total[0] = cost[0]
    clop.run(DESCEND, device=device)
    return total


def expected_totals(cost):
    total = cost.copy()
    for r in range(1, len(cost)):
        above = np.pad(total[r - 1], 1, mode="edge")
        total[r] += np.minimum.reduce([above[:-2], above[1:-1], above[2:]])
    return total


def main(device=None, size=1000):
    cost = np.random.default_rng(0).integers(0, 10, (size, 3 * size + 1), np.int32)
    total = totals(cost, device)
    np.testing.assert_array_equal(total, expected_totals(cost))
    print("the cheapest path costs", total[-1].min())


if __name__ == "__main__":
    main()
