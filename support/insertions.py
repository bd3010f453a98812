"""Places in a pipeline for further passes."""

from dataclasses import dataclass, field
from typing import Literal

from gpuopt.support.errors import InputError


@dataclass(frozen=True)
class Insertion:
    """Passes to run next to the pass or named pipeline `anchor`."""

    side: Literal["before", "after"]
    anchor: str
    """A bare name means every run of that pass, and "simplify:2" the second."""
    passes: tuple[object, ...] = field(hash=False)
    """Each is text as `gpu-opt -p` takes it, or a `ModulePass`."""

    def __post_init__(self) -> None:
        if not isinstance(self.anchor, str) or not self.passes:
            example = f"{self.side}('fuse', 'my-pass')"
            raise InputError(f"{self.side}() takes a pass's name and then new passes: {example}")


def before(anchor: str, *passes: object) -> Insertion:
    """Run `passes`, given by name or as objects, just before the pass or pipeline `anchor`."""
    return Insertion("before", anchor, passes)


def after(anchor: str, *passes: object) -> Insertion:
    """Run `passes`, given by name or as objects, just after the pass or pipeline `anchor`."""
    return Insertion("after", anchor, passes)
