"""Checks that the verifiers of several dialects share."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def require_types(what: str, actual: Iterable[Attribute], expected: Iterable[Attribute]) -> None:
    actual, expected = tuple(actual), tuple(expected)
    if actual != expected:
        raise VerifyException(f"{what} must be ({_names(expected)}), not ({_names(actual)})")


def require_region(
    name: str,
    region: Region,
    takes: Sequence[Attribute],
    ends_in: type[Operation] | tuple[type[Operation], ...],
    yields: Sequence[Attribute],
) -> None:
    """Check the arguments and the terminator of a single-block region."""
    require_types(f"the arguments of the {name}", region.block.arg_types, takes)
    end = region.block.last_op
    kinds = ends_in if isinstance(ends_in, tuple) else (ends_in,)
    if not isinstance(end, kinds):
        raise VerifyException(f"the {name} must end in {' or '.join(k.name for k in kinds)}")
    values: Sequence[SSAValue] = getattr(end, "values")  # noqa: B009
    require_types(f"the values that the {name} yields", (v.type for v in values), yields)


def _names(types: Sequence[Attribute]) -> str:
    return ", ".join(map(str, types))
