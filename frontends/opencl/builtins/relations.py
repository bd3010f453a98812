"""The relational functions, and those that choose among components."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.kit.c_maths import is_finite
from gpuopt.frontends.opencl.arithmetic import bits_of
from gpuopt.frontends.opencl.builtins.generics import (
    NUMBERS,
    Build,
    Generic,
    Meaning,
    Signature,
    each,
    table,
)
from gpuopt.frontends.opencl.builtins.maths import named
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import FLOAT, FLOATS, INT, INTEGERS, Scalar

_COMPARISONS = {
    "isequal": "eq",
    "isnotequal": "ne",
    "isless": "lt",
    "islessequal": "le",
    "isgreater": "gt",
    "isgreaterequal": "ge",
}
_SIGNED = [t for t in INTEGERS if t.is_signed]
_SHUFFLED = (2, 4, 8, 16)


def _comparison(relation: str) -> Meaning:
    return lambda b, t, x, y: b.compare(relation, x, y)


def _is_normal(b: Builder, t: Scalar, x: Value) -> Value:
    return is_finite(x) & (abs(x) >= 2.0 ** (-126 if t == FLOAT else -1022))


def _of_signs(join: Callable[[Value, Value], Value]) -> Build:
    return lambda site, signature: [(reduce(join, site.values(0)) < 0).to(INT.ir)]


def _bitselect(b: Builder, t: Scalar, *operands: Value) -> Value:
    zeros, ones, mask = (bits_of(b, x) for x in operands)
    return b.bitcast(zeros & ~mask | ones & mask, t.ir)


def _select(site: Site, signature: Signature) -> Sequence[Value]:
    """A scalar counts as true unless it is zero, and a component if its highest bit is set."""
    relation = "ne" if signature.type.width == 1 else "lt"
    build = each(lambda b, t, no, yes, c: b.select(b.compare(relation, c, 0), yes, no))
    return build(site, signature)


def _shuffle(site: Site, signature: Signature) -> Sequence[Value]:
    *sources, mask = map(site.values, range(len(signature.parameters)))
    return [_pick(site.b, [x for source in sources for x in source], number) for number in mask]


def _pick(b: Builder, choices: Sequence[Value], number: Value) -> Value:
    """Each bit of the number halves the choices. Those that are left over are ignored."""
    for bit in range(len(choices).bit_length() - 1):
        is_set, pairs = (number & 1 << bit).ne(0), zip(choices[::2], choices[1::2], strict=True)
        choices = [b.select(is_set, odd, even) for even, odd in pairs]
    return choices[0]


def _shuffles(sources: int) -> Generic:
    forms = " ".join(f"T({f'S{width}, ' * sources}U)" for width in _SHUFFLED)
    return Generic(forms, NUMBERS, _shuffle, _SHUFFLED, converts=False)


TABLE = {
    **table(
        "R(T, T)",
        FLOATS,
        **{name: _comparison(relation) for name, relation in _COMPARISONS.items()},
        islessgreater=lambda b, t, x, y: (x < y) | (x > y),
        isordered=lambda b, t, x, y: x.eq(x) & y.eq(y),
        isunordered=lambda b, t, x, y: x.ne(x) | y.ne(y),
    ),
    **table(
        "R(T)",
        FLOATS,
        **{name: named(name) for name in ("isfinite", "isinf", "isnan")},
        isnormal=_is_normal,
        signbit=lambda b, t, x: bits_of(b, x) < 0,
    ),
    "any": Generic("int(T)", _SIGNED, _of_signs(operator.or_)),
    "all": Generic("int(T)", _SIGNED, _of_signs(operator.and_)),
    **table("T(T, T, T)", NUMBERS, bitselect=_bitselect),
    "select": Generic("T(T, T, N) T(T, T, U)", NUMBERS, _select),
    "shuffle": _shuffles(1),
    "shuffle2": _shuffles(2),
}
