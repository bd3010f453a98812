"""What names mean, block by block."""

from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Scopes(ChainMap[str, T]):
    """A name is read from the innermost block that has it, and written to the innermost of all."""

    @property
    def innermost(self) -> MutableMapping[str, T]:
        return self.maps[0]

    @property
    def outermost(self) -> MutableMapping[str, T]:
        return self.maps[-1]

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.maps.insert(0, {})
        try:
            yield
        finally:
            del self.maps[0]
