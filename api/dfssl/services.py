"""Random numbers and files, which only a program has."""

import os
from typing import Any

from gpuopt.dfssl.recipes import misuse, stands_for


@stands_for("rand")
def rand(lo: Any = None, hi: Any = None) -> Any:
    """An `i32` from 0 to 2^31 - 1, or a number from `lo` up to but not including `hi`."""
    raise misuse("rand can only be called in a program")


@stands_for("set_random_seed")
def set_random_seed(seed: Any) -> None:
    """Each call of a program starts with the seed 0."""
    raise misuse("set_random_seed can only be called in a program")


@stands_for("FileIn")
class FileIn:
    """A text file of numbers. A relative path starts from the working directory."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        raise misuse("a FileIn can only be made in a program")

    def get(self, type: Any) -> Any:
        """The next word, as a number of this type."""
