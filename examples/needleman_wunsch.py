"""Scores the best alignment of two sequences. Each cell needs three that lie before it."""

import numpy as np

from gpuopt import clop

ALIGN = """
int max3(int a, int b, int c) {
    int k = a > b ? a : b;
    return k > c ? k : c;
}
Antidiagonal NDRange(r : 1 .. rows, c : 1 .. cols) {
    F[r, c] = max3(F[r - 1, c - 1] + S[r, c],
                   F[r, c - 1] - penalty,
                   F[r - 1, c] - penalty);
}
"""


class Alignment:
    """`S` says how well each pair of symbols matches, and `F` scores each pair of prefixes."""

    def __init__(self, rows, cols, penalty=10):
        random = np.random.default_rng(0)
        likeness = random.integers(-4, 12, (24, 24), np.int32)
        self.rows, self.cols, self.penalty = rows, cols, penalty
        self.S = likeness[np.ix_(random.integers(24, size=rows), random.integers(24, size=cols))]
        self.F = np.zeros((rows, cols), np.int32)
        self.F[0], self.F[:, 0] = -penalty * np.arange(cols), -penalty * np.arange(rows)

    def align(self, device=None):
        clop.run(ALIGN, device=device)

    def expected(self):
        """Row by row. The gaps within a row are a running maximum, once their cost is taken out."""
        F, gaps = self.F.copy(), self.penalty * np.arange(self.cols, dtype=np.int32)
        for r in range(1, self.rows):
            F[r, 1:] = np.maximum(F[r - 1, :-1] + self.S[r, 1:], F[r - 1, 1:] - self.penalty)
            F[r] = np.maximum.accumulate(F[r] + gaps) - gaps
        return F


def main(device=None, size=1000):
    alignment = Alignment(size + 1, size + 12)
    expected = alignment.expected()
    alignment.align(device)
    np.testing.assert_array_equal(alignment.F, expected)
    print("the best alignment scores", alignment.F[-1, -1])


if __name__ == "__main__":
    main()
