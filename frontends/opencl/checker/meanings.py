"""What a name can stand for."""

from dataclasses import dataclass
from typing import TypeAlias

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.types import Space, Type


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
