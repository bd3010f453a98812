"""Paths that come from a caller."""

import os

from gpuopt.support.errors import InputError


def is_path(given: object) -> bool:
    """A NUL, or a character that no file's name can encode, makes the system's functions raise."""
    try:
        return isinstance(given, str | bytes | os.PathLike) and b"\0" not in os.fsencode(given)
    except UnicodeError:
        return False


def path_of(given: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> str:
    if not is_path(given):
        raise InputError(f"{given!r} is not a path")
    return os.fsdecode(given)
