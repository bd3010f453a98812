"""How two outcomes differ, and whether the semantics allow that.

A pass may regroup the floats of a parallel reduction, fuse a multiplication with an addition, or
expand a maths function, and parallel work may print in any order. No one can tell such a change
from a slight mistake, so it is reported, but as harmless.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from gpuopt.miscompiles.outcomes import Outcome
from gpuopt.runtime.device_array import HostArray

_FLOAT = re.compile(r"(-?\d{1,400}(?:\.\d{1,400}(?:[eE][-+]?\d{1,3})?|[eE][-+]?\d{1,3}))")
_ROUNDINGS = 64
"""Where large numbers cancel, a small one is left with about this many of their roundings."""
_SHOWN = 60


class Difference(NamedTuple):
    what: str
    """Such as "the result"."""
    how: str
    is_harmless: bool = False


def compare(
    old: Outcome, new: Outcome, inputs: Iterable[HostArray], is_parallel: bool
) -> Difference | None:
    """The first difference that is not harmless, or else the first that is."""
    if old.fault or new.fault:
        return _compare_faults(old, new)
    scale = max(map(_magnitude, inputs), default=0.0)
    found = [
        *(
            _compare_arrays(name, before, after, scale)
            for (name, before), (_, after) in zip(old.values, new.values, strict=True)
        ),
        _compare_output(old.printed, new.printed, scale, is_parallel),
    ]
    return min(filter(None, found), key=lambda each: each.is_harmless, default=None)


def is_undefined(outcome: Outcome) -> bool:
    return outcome.fault is not None and outcome.fault.message.startswith("undefined behaviour")


def _compare_faults(old: Outcome, new: Outcome) -> Difference | None:
    """Of several faults any one may be reported, after any part of the output."""
    if new.fault and (not old.fault or is_undefined(new)):
        place = f" at {new.fault.position}" if new.fault.position else ""
        return Difference("the result", f"the program now stops{place}: {new.fault.message}")
    if old.fault and not new.fault:
        place = f" at {old.fault.position}" if old.fault.position else ""
        how = f"the fault{place} ({old.fault.message}) is gone"
        return Difference("the result", f"{how}, which is right only if nothing uses that value")
    return None


def _compare_arrays(name: str, old: HostArray, new: HostArray, scale: float) -> Difference | None:
    if 0 in old.shape and old.shape[: (end := old.shape.index(0) + 1)] == new.shape[:end]:
        return None  # The dimensions inside an empty one mean nothing.
    if old.shape != new.shape:
        return Difference(name, f"its shape was {old.shape}, and is now {new.shape}")
    changed = wrong = old != new
    if old.dtype.kind == "f":
        changed = (changed | (np.signbit(old) != np.signbit(new))) & ~(
            np.isnan(old) & np.isnan(new)
        )
        with np.errstate(all="ignore"):
            error = abs(old.astype(float) - new.astype(float))
            allowed = _tolerance(old.astype(float), max(scale, _magnitude(old)), old.dtype)
            wrong = changed & ~(np.isfinite(error) & (error <= allowed))
    if not changed.any():
        return None
    shown = wrong if wrong.any() else changed
    index = np.unravel_index(np.argmax(shown), old.shape)
    subject = f"element {list(map(int, index))}" if old.ndim else "it"
    count = f" ({shown.sum()} of {old.size} differ)" * (old.size > 1)
    how = f"{subject} was {old[index]!s}, and is now {new[index]!s}{count}"
    return Difference(name if wrong.any() else f"the rounding of {name}", how, not wrong.any())


def _tolerance(value: HostArray, scale: float, dtype: np.dtype[np.floating]) -> HostArray:
    """Half of the digits, or a few roundings of the largest number around."""
    epsilon = float(np.finfo(dtype).eps)
    return np.asarray(np.maximum(abs(value) * epsilon**0.5, _ROUNDINGS * epsilon * scale))


def _magnitude(array: HostArray) -> float:
    if array.dtype.kind != "f":
        return 0.0
    return float(np.max(abs(array), initial=0, where=np.isfinite(array)))


def _compare_output(old: str, new: str, scale: float, is_parallel: bool) -> Difference | None:
    if old == new:
        return None
    before, after = old.split("\n"), new.split("\n")
    changed = list(_changed_lines(before, after))
    wrong = [(n, a, b) for n, a, b in changed if not _same_but_rounding(a, b, scale)]
    number, was, is_now = (wrong or changed)[0]
    how = f"line {number} was {_quoted(was, is_now)}, and is now {_quoted(is_now, was)}"
    if not wrong:
        return Difference("the rounding of the output", how, True)
    if is_parallel and sorted(before) == sorted(after):
        return Difference("the order of the output", how, True)
    return Difference("the output", how)


def _changed_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, str | None, str | None]]:
    pairs = enumerate(zip_longest(old, new), 1)
    return ((number, before, after) for number, (before, after) in pairs if before != after)


def _same_but_rounding(old: str | None, new: str | None, scale: float) -> bool:
    if old is None or new is None:
        return False
    before, after = _FLOAT.split(old), _FLOAT.split(new)
    if before[::2] != after[::2]:
        return False
    scale = max(scale, _magnitude(np.array(before[1::2], float)))
    return all(_close(a, b, scale) for a, b in zip(before[1::2], after[1::2], strict=True))


def _close(old: str, new: str, scale: float) -> bool:
    """Text does not say how wide a float was, and a format may round it either way."""
    a, b = Decimal(old).as_tuple(), Decimal(new).as_tuple()
    is_formatted = a.exponent == b.exponent and int(a.exponent) < -1
    last_digit = 1.5 * 10.0 ** int(a.exponent) if is_formatted else 0
    allowed = _tolerance(np.array(float(old)), scale, np.dtype(np.float32))
    return abs(float(old) - float(new)) <= max(float(allowed), last_digit)


def _quoted(line: str | None, other: str | None) -> str:
    """The part of `line` around the first character that `other` does not share."""
    if line is None:
        return "absent"
    common = next((n for n, (a, b) in enumerate(zip_longest(line, other or "")) if a != b), 0)
    start = max(common - _SHOWN // 2, 0) if len(line) > _SHOWN else 0
    rest = "..." * (start + _SHOWN < len(line))
    return repr("..." * (start > 0) + line[start : start + _SHOWN] + rest)
