"""Choosing among a function's signatures.

The rule is Clang's: the best one fits every argument at least as well as any other. Clang refuses a
call that has no best one, such as `pow(x, 2.0)` of a `float`, though compilers for devices without
`double` take it. Here C's usual arithmetic conversions decide such a call.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from functools import lru_cache

from gpuopt.frontends.kit.diagnostics import wrong_count
from gpuopt.frontends.opencl import types
from gpuopt.frontends.opencl.builtins.generics import AnyPointer, Generic, Signature
from gpuopt.frontends.opencl.sites import Overload
from gpuopt.frontends.opencl.types import BOOL, DOUBLE, FLOAT, INT, Numeric, Scalar, Type, Vector
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_MOST_SHOWN = 3
_ON_FLOATS = {"abs": "fabs", "abs_diff": "fdim"}


class _Fit(IntEnum):
    EXACT = auto()
    PROMOTED = auto()
    CONVERTED = auto()
    SPREAD = auto()
    """A scalar, over a vector."""
    NONE = auto()


def choose(
    name: str, generics: tuple[Generic, ...], given: Sequence[Type], position: Position
) -> Overload:
    arguments = tuple(INT if type_ == BOOL else type_ for type_ in given)
    if (signature := _best(generics, arguments)) is None:
        if (count := len(_signatures(generics)[0].parameters)) != len(arguments):
            raise wrong_count(f"'{name}'", count, len(arguments), position)
        raise CompileError(_refusal(name, generics, arguments), position)
    pairs = list(zip(signature.parameters, arguments, strict=True))
    return Overload(
        [argument if isinstance(wanted, AnyPointer) else wanted for wanted, argument in pairs],
        signature.result,
        lambda site: signature.generic.build(site, signature),
        is_pure=not any(isinstance(wanted, AnyPointer) for wanted in signature.parameters),
        tells_groups=signature.generic.tells_groups,
    )


@lru_cache(maxsize=1024)
def _best(generics: tuple[Generic, ...], arguments: tuple[Type, ...]) -> Signature | None:
    fits = {
        signature: fit
        for signature in _signatures(generics)
        if len(signature.parameters) == len(arguments)
        and max(fit := list(map(_fit, arguments, signature.parameters)))
        <= (_Fit.SPREAD if signature.generic.converts else _Fit.EXACT)
    }
    return _winner(fits) or _winner({s: fit for s, fit in fits.items() if _is_usual(s, arguments)})


def _winner(fits: Mapping[Signature, list[_Fit]]) -> Signature | None:
    """Two forms may come to the same for scalars."""
    ideal = [min(column) for column in zip(*fits.values(), strict=True)]
    best = [signature for signature, fit in fits.items() if fit == ideal]
    return best[0] if len({signature.parameters for signature in best}) == 1 else None


def _signatures(generics: Sequence[Generic]) -> list[Signature]:
    return [signature for generic in generics for signature in generic.signatures()]


def _fit(given: Type, wanted: Type) -> _Fit:
    if isinstance(wanted, AnyPointer):
        return _Fit.EXACT if wanted.accepts(given) else _Fit.NONE
    if given == wanted:
        return _Fit.EXACT
    if not isinstance(given, Scalar):
        return _Fit.NONE
    if isinstance(wanted, Vector):
        return _Fit.SPREAD
    if wanted == (DOUBLE if given.is_float else INT) and given.bits < wanted.size * 8:
        return _Fit.PROMOTED
    return _Fit.CONVERTED if isinstance(wanted, Scalar) or wanted is types.EVENT else _Fit.NONE


def _is_usual(signature: Signature, arguments: Sequence[Type]) -> bool:
    """Whether its `T` is made of the type that the arguments have in common.

    Failing that, integers take `float`, or the widest integers of their sign.
    """
    generic = [
        argument
        for argument, word in zip(arguments, signature.form, strict=True)
        if word in ("T", "S") and isinstance(argument, Numeric)
    ]
    if not generic:
        return False
    vectors = [argument.element for argument in generic if isinstance(argument, Vector)]
    elements = [argument.element for argument in generic]
    common = max(vectors or elements, key=lambda t: t.rank)
    if not vectors and len(set(elements)) > 1 and common.bits < INT.bits:
        common = INT
    offered = signature.generic.elements
    if common not in offered and not common.is_float:
        alike = [t for t in offered if t.is_signed == common.is_signed and not t.is_float]
        common = FLOAT if FLOAT in offered else alike[-1] if alike else common
    return signature.type.element == common


def _refusal(name: str, generics: Sequence[Generic], arguments: Sequence[Type]) -> str:
    signatures = _signatures(generics)

    def distance(signature: Signature) -> int:
        return sum(map(_distance, arguments, signature.parameters))

    message = f"'{name}' cannot be called with {_listed(arguments)}"
    if name in _ON_FLOATS and isinstance(t := arguments[0], Numeric) and t.element.is_float:
        return f"{message}; did you mean '{_ON_FLOATS[name]}'?"
    nearest = dict.fromkeys(_listed(s.parameters) for s in sorted(signatures, key=distance))
    more = " and others" * (len(nearest) > _MOST_SHOWN)
    return f"{message}; it takes {', '.join(list(nearest)[:_MOST_SHOWN])}{more}"


def _distance(given: Type, wanted: Type) -> int:
    """How unlike they are, to suggest the signatures that are nearest to a call."""
    if isinstance(given, types.Pointer) and isinstance(wanted, AnyPointer):
        return _distance(given.target, wanted.target)
    if isinstance(given, Numeric) and isinstance(wanted, Numeric):
        return 2 * (given.width != wanted.width) + (given.element != wanted.element)
    return 0


def _listed(parameters: Sequence[Type]) -> str:
    return f"({', '.join(map(str, parameters))})"
