"""Decimal marks and thousands separators.

"1,234" is a thousand and more in London and barely more than one in Berlin. A file is taken to
use one notation throughout, so a single number that only one notation allows, such as "0,5" or
"1,234,567", settles it for all. Where none does, nothing is guessed.
"""

import re
from collections.abc import Callable, Iterable

_OTHER_GROUPERS = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}_"
_OTHER_GROUPERS += "\N{RIGHT SINGLE QUOTATION MARK}"


def _numbers_with(mark: str, grouper: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}([{grouper}{_OTHER_GROUPERS}])[0-9]{{3}}(?:\1[0-9]{{3}})*"
    fraction = rf"(?:[{mark}][0-9]*)?"
    return re.compile(
        rf"[-+]?(?:{grouped}{fraction}|(?:[0-9]+{fraction}|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?)"
    )


_NUMBERS = {".": _numbers_with(".", ","), ",": _numbers_with(",", ".")}
"""By decimal mark."""
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _OTHER_GROUPERS),
    ",": str.maketrans(",", ".", "." + _OTHER_GROUPERS),
}


def readings(cell: str) -> dict[str, str]:
    """The number in plain notation, for each decimal mark under which `cell` is one."""
    return {m: cell.translate(_TO_PLAIN[m]) for m in _NUMBERS if _NUMBERS[m].fullmatch(cell)}


def proven_decimal_mark(cells: Iterable[str]) -> str | None:
    for cell in cells:
        if ("." in cell or "," in cell) and len(marks := readings(cell)) == 1:
            return next(iter(marks))
    return None


def trusts_point(separator: str | None, dtype: str) -> bool:
    """Whether "1.234" is a fraction without proof, as it is in nearly all files of floats.

    Semicolons, though, come from the countries that write a thousand as 1.000.
    """
    return separator != ";" and dtype.startswith("float")


def plain_writer(mark: str | None, point_is_trusted: bool) -> Callable[[str], str]:
    """What rewrites a cell in plain notation, or raises `ValueError` if it cannot be sure."""

    def known(cell: str) -> str:
        assert mark is not None
        if _NUMBERS[mark].fullmatch(cell):
            return cell.translate(_TO_PLAIN[mark])
        if readings(cell):
            raise ValueError(f"does not fit '{mark}', the decimal mark of other numbers here")
        return cell

    def unknown(cell: str) -> str:
        values = readings(cell)
        if len(set(values.values())) < 2 or (point_is_trusted and "." in cell):
            return values.get(".", cell)
        fraction, whole = sorted(values.values(), key=float, reverse=cell[0] == "-")
        raise ValueError(
            f"could mean {whole} or {fraction}; write {whole}, or {cell}0 for a fraction"
        )

    return known if mark else unknown
