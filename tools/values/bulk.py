"""Reads a regular table at the speed of C. It gives up on anything that needs a closer look."""

import re
import warnings
from collections.abc import Sequence
from io import StringIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuopt.tools.values.notation import proven_decimal_mark, trusts_point

_PLAIN_CHARACTERS = b'0123456789+-.,eEnNaAiIfF" \t\n'
_EXACT_IN_A_DOUBLE = 2**53


def read_in_bulk(
    body: str, separator: str | None, dtypes: Sequence[str]
) -> list[NDArray[Any]] | None:
    """What `Table.values` gives for the lines of data in `body`, or None."""
    allowed = _PLAIN_CHARACTERS + (separator or "").encode()
    if "bool" in dtypes or body.encode().translate(None, allowed):
        return None
    if '"' in body and not _quotes_enclose_cells(body, separator):
        return None
    if separator and f"{separator}\n" in body:
        body = "\n".join(line.rstrip(separator) for line in body.split("\n"))

    point_needs_proof = "." in body and not all(trusts_point(separator, d) for d in dtypes)
    if separator != "," and "," in body:
        if "." in body or _decimal_mark(body, separator) != ",":
            return None
        body = body.replace(",", ".")
    elif point_needs_proof and _decimal_mark(body, separator) != ".":
        return None

    # Integers may be written like "3.0" or "1e3", as `numpy.savetxt` writes them.
    wide = ["float64" if dtype == "float32" else dtype for dtype in dtypes]
    loaded = _load(body, separator, wide) or _load(body, separator, ["float64"] * len(dtypes))
    parts = loaded and _narrow(loaded, dtypes)
    # A number that is out of range has become an infinity.
    infinities = sum(np.count_nonzero(np.isinf(part)) for part in parts or ())
    return None if infinities and infinities != body.lower().count("inf") else parts


def _quotes_enclose_cells(body: str, separator: str | None) -> bool:
    in_cell = rf"[^\s{re.escape(separator or '')}]"
    return '"' not in re.sub(rf'"(?<!{in_cell}")[^"\s]+"(?!{in_cell})', "", body)


def _decimal_mark(body: str, separator: str | None) -> str | None:
    cells = re.finditer(rf'[^\s"{re.escape(separator or "")}]+', body)
    return proven_decimal_mark(cell[0] for cell in cells)


def _load(body: str, separator: str | None, dtypes: Sequence[str]) -> list[NDArray[Any]] | None:
    dtype = np.dtype(dtypes[0] if len(dtypes) == 1 else [("", d) for d in dtypes])
    with warnings.catch_warnings():
        # Older NumPy truncates "1.5" to an integer, with only a warning.
        warnings.simplefilter("error")
        try:
            table = np.loadtxt(StringIO(body), dtype, delimiter=separator, quotechar='"', ndmin=2)
        except (ValueError, Warning):
            return None
    return [table[name].reshape(-1, 1) for name in dtype.names] if dtype.names else [table]


def _narrow(parts: list[NDArray[Any]], dtypes: Sequence[str]) -> list[NDArray[Any]] | None:
    """None if a double may have lost digits that decide its narrower value."""
    with np.errstate(all="ignore"):
        narrow = [part.astype(dtype, copy=False) for part, dtype in zip(parts, dtypes, strict=True)]
        return None if any(map(_is_in_doubt, parts, narrow)) else narrow


def _is_in_doubt(wide: NDArray[Any], narrow: NDArray[Any]) -> bool:
    if wide.dtype == narrow.dtype:
        return False
    if narrow.dtype.kind != "f":
        return not np.all((wide == narrow) & (np.abs(wide) < _EXACT_IN_A_DOUBLE))
    # At a tie, the float on the other side is just as near.
    opposite = wide + (wide - narrow)
    return bool(np.any((wide != narrow) & (opposite == opposite.astype(narrow.dtype))))
