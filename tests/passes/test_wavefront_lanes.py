"""Wavefronts whose tiles are wide enough to run their rows in lanes, against loops in Python."""

import numpy as np
import pytest

from gpuopt import clop

STATEMENTS = [
    "F[r, c] = max(F[r - 1, c - 1] * 3, F[r, c - 1] * 5) + F[r - 1, c] + S[r, c]",
    "F[r, c] += min(F[r, c - 1], F[r, c - 2]) * F[r - 2, c - 2] + S[r, 0] * S[0, c] + S[r, c + 1]",
    "S[r, c] += F[r, c - 1]; F[r, c] = max(S[r, c] * 3, S[r - 1, c]); F[r, c] -= S[r, c - 2]",
]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_blocks_keep_the_order_of_their_points(statement):
    source = f"Antidiagonal NDRange(r : 2 .. h, c : 2 .. w - 1) {{ {statement}; }}"
    code = compile(statement, "model", "exec")
    for h, w in (10, 67), (29, 150), (75, 589):
        F, S = np.random.default_rng(h).integers(-99, 99, (2, h, w), np.int32)
        expected = {"F": F.copy(), "S": S.copy()}
        with np.errstate(over="ignore"):
            for r, c in np.ndindex(h - 2, w - 3):
                exec(code, {**expected, "r": r + 2, "c": c + 2})
        clop.run(source, device="cpu")
        np.testing.assert_array_equal([F, S], [expected["F"], expected["S"]])
