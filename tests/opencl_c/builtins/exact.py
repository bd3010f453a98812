"""Where PoCL 3 departs from the specification, its results are corrected by NumPy."""

import re

import numpy as np


def _sinpi(x, result):
    return np.where(result == 0, np.copysign(0, x), result)


def _tanpi(x, result):
    at_zeros = np.copysign(0, x) * np.where(x % 2 == 1, -1, 1)
    at_poles = np.where(x % 2 == 0.5, np.inf, -np.inf)
    return np.select([x % 1 == 0, x % 1 == 0.5], [at_zeros, at_poles], result)


def _sign_of_gamma(x, result):
    return np.select([(x <= 0) & (x == np.floor(x)), (x < 0) & (np.floor(x) % 2 == 1)], [0, -1], 1)


def _normalize(x, result):
    return np.where(np.isnan(x).any(axis=1, keepdims=True), np.nan, result)


_CORRECTIONS = {
    r"fract\(": lambda x, result: np.where(np.isinf(x) | (x == 0), np.copysign(0, x), result),
    # A huge angle in one component of a vector spoils the others.
    r"sin\(|sincos": lambda x, result: np.sin(x.astype(np.longdouble)),
    r"cos\(|\(sincos": lambda x, result: np.cos(x.astype(np.longdouble)),
    r"tan\(": lambda x, result: np.tan(x.astype(np.longdouble)),
    r"sinpi|atanpi": _sinpi,
    r"cospi": lambda x, result: result + 0,
    r"tanpi": _tanpi,
    r"ilogb": lambda x, result: np.where(np.isnan(x), 2**31 - 1, result),
    r"\(lgamma_r": _sign_of_gamma,
    r"normalize": _normalize,
    r"convert_\w+_sat": lambda x, result: np.where(np.isnan(x), 0, result),
}


@np.errstate(all="ignore")
def corrected(case, x, result):
    for start, correct in _CORRECTIONS.items():
        if re.match(start, case.call):
            return (
                correct(*(a.reshape(-1, case.width) for a in (x, result)))
                .ravel()
                .astype(result.dtype)
            )
    return result
