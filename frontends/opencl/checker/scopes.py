"""What names mean, block by block."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.types import Space, Type

_T = TypeVar("_T")


@dataclass(frozen=True)
class Declared:
    """A type with its qualifiers. Those of an array are those of its elements."""

    type: Type
    space: Space | None = None
    const: bool = False
    volatile: bool = False
    alignment: int = 1
    """What an attribute asks for."""

    @property
    def qualifiers(self) -> core.Qualifiers:
        return core.Qualifiers(self.space or Space.PRIVATE, self.const, self.volatile)


Meaning: TypeAlias = core.Variable | core.Function | core.Constant | Declared | None
"""None stands for a name whose declaration had an error."""


class Reported(Exception):
    """Ends the check of a statement that depends on an error which is already noted."""


class Scopes(Generic[_T]):
    def __init__(self) -> None:
        self._levels: list[dict[str, _T]] = [{}]

    @property
    def innermost(self) -> dict[str, _T]:
        return self._levels[-1]

    @property
    def outermost(self) -> dict[str, _T]:
        return self._levels[0]

    def declare(self, name: str, meaning: _T) -> None:
        self.innermost[name] = meaning

    def __contains__(self, name: str) -> bool:
        return any(name in level for level in self._levels)

    def get(self, name: str) -> _T | None:
        return next((level[name] for level in reversed(self._levels) if name in level), None)

    def names(self, *kinds: type) -> list[str]:
        return [n for level in self._levels for n, m in level.items() if isinstance(m, kinds)]

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._levels.append({})
        try:
            yield
        finally:
            self._levels.pop()
