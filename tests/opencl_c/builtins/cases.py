"""A call of every function that computes values, with the error that the specification allows.

In a call, `x`, `y` and `z` have the type under test, and `s` and `t` its element's. `n` is as many
`int`s, and `u` and `v` are as many unsigned and signed integers of its size. `w` and `e` are for
pointers to it and to `int`s.
"""

import os
from itertools import count, cycle, product
from typing import NamedTuple

IS_THOROUGH = bool(os.environ.get("GPUOPT_ALL_OVERLOADS"))

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
FLOATS = ["float", "double"]
NUMBERS = INTEGERS + FLOATS
BYTES = dict(zip(NUMBERS, [1, 1, 2, 2, 4, 4, 8, 8, 4, 8], strict=True))


class Case(NamedTuple):
    call: str
    element: str
    width: int
    result: str
    """Its element."""
    count: int
    """Its width."""
    ulps: float = 0
    is_moderate: bool = False
    """Whether it is only given numbers near 1, and its error is measured against 1 at least."""

    def __str__(self):
        return f"{self.call} of {named(self.element, self.width)}"


def named(element, width):
    return f"{element}{width if width > 1 else ''}"


def signed(element):
    return INTEGERS[2 * BYTES[element].bit_length() - 2]


def unsigned(element):
    return f"u{signed(element)}"


def of(arguments, names):
    return [f"{name}({arguments})" for name in names.split()]


MATHS = {
    0: [
        *of("x", "ceil floor trunc round rint fabs logb sign"),
        *of("x, y", "copysign fdim fmod remainder nextafter fmin fmax maxmag minmag step"),
        *("fma(x, y, z)", "ldexp(x, n)", "ldexp(x, 3)", "nan(u)", "fmin(x, s)", "step(s, x)"),
        *("fract(x, &w)", "(fract(x, &w), w)", "modf(x, &w)", "(modf(x, &w), w)"),
        *("frexp(x, &e)", "remquo(x, y, &e)"),
    ],
    2: of("x", "cbrt rsqrt log1p degrees radians"),
    3: of("x", "sqrt exp exp2 exp10 expm1 log log2 log10"),
    4: [
        *of("x", "sin cos sinpi cospi asin acos sinh cosh asinh acosh"),
        *("hypot(x, y)", "sincos(x, &w)", "(sincos(x, &w), w)"),
    ],
    5: of("x", "tan tanh atan atanh asinpi acospi atanpi"),
    6: ["tanpi(x)", *of("x, y", "atan2 atan2pi")],
    16: [
        *of("x", "erf erfc tgamma lgamma"),
        *of("x, y", "pow powr"),
        *of("x, n", "pown rootn"),
        *("lgamma_r(x, &e)", "pown(x, 5)", "pown(x, 0)", "pow(x, (T)2)"),
    ],
}
TO_INT = ["ilogb(x)", "(frexp(x, &e), e)", "(remquo(x, y, &e), e)", "(lgamma_r(x, &e), e)"]
MODERATE = [
    *("min(x, y)", "max(x, s)", "clamp(x, -y * y, z * z)", "clamp(x, -s * s, t * t)"),
    *("mad(x, y, z)", "mix(x, y, z)", "mix(x, y, s)", "smoothstep(y - 4, z + 4, x)"),
]
QUICK = [
    *of("x", "exp exp2 exp10 sin cos recip"),
    *of("fabs(x)", "sqrt rsqrt log log2 log10"),
    *("tan(x / 2)", "divide(x, y)", "powr(fabs(x), y)"),
]
RELATIONS = [
    *of("x", "isfinite isinf isnan isnormal signbit"),
    *of("x, y", "isequal isnotequal isgreater isgreaterequal isless islessequal"),
    *of("x, y", "islessgreater isordered isunordered"),
]
ON_INTEGERS = [
    *of("x", "clz popcount"),
    *of("x, y", "add_sat sub_sat hadd rhadd mul_hi rotate min max"),
    *of("x, y, z", "mad_hi mad_sat"),
    *("max(x, s)", "clamp(x, min(y, z), max(y, z))", "clamp(x, min(s, t), max(s, t))"),
]
CHOICES = ["bitselect(x, y, z)", "select(x, y, u)", "select(x, y, v)"]
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]


def some(turn, choices, number):
    """All of them in a thorough run, and otherwise a few that change with each turn."""
    step = len(choices) // number
    return choices if IS_THOROUGH else choices[turn % step :: step][:number]


def widths(turn):
    """A vector costs as much to compile as all of its components."""
    return (
        [1, (2, 3, 4, 2, 3, 8, 2, 16)[turn % 8]]
        if IS_THOROUGH
        else [(1, 1, 1, 2, 1, 1, 1, 1, 3, 1, 1)[turn % 11]]
    )


def both(turn):
    """For a function whose scalar and vector forms differ."""
    return some(turn, [1, 2], 1)


def maths(element):
    turns = count(FLOATS.index(element) * 3)
    for ulps, calls in MATHS.items():
        for call in calls:
            yield from (Case(call, element, n, element, n, ulps) for n in widths(next(turns)))
    for call in TO_INT:
        yield from (Case(call, element, n, "int", n) for n in widths(next(turns)))
    for call in MODERATE:
        yield from (Case(call, element, n, element, n, 8, True) for n in both(next(turns)))
    for call in RELATIONS:
        for n in both(next(turns)):
            yield Case(call, element, n, signed(element) if n > 1 else "int", n)


def approximations():
    for kind, (turn, call) in product(("native", "half"), enumerate(QUICK)):
        yield from (
            Case(f"{kind}_{call}", "float", n, "float", n, 8192, True) for n in widths(turn)
        )


def geometry():
    for turn, element in enumerate(FLOATS):
        for n in some(turn, [1, 2, 3, 4], 2):
            yield Case("dot(x, y)", element, n, element, 1, 16, True)
            yield Case("length(x)", element, n, element, 1, 4)
            yield Case("distance(x, y)", element, n, element, 1, 8)
            yield Case("normalize(x)", element, n, element, n, 6)
        yield from (Case("cross(x, y)", element, n, element, n, 8, True) for n in (3, 4))
    for n in (1, 3):
        for call in ("fast_length(x)", "fast_distance(x, y)"):
            yield Case(call, "float", n, "float", 1, 8192, True)
        yield Case("fast_normalize(x)", "float", n, "float", n, 8192, True)


def integers():
    turns = count()
    for turn, call in enumerate([*ON_INTEGERS, "abs(x)", "abs_diff(x, y)"]):
        for element in some(turn, INTEGERS[::2], 2) + some(turn + 1, INTEGERS[1::2], 2):
            result = unsigned(element) if call.startswith("abs") else element
            yield from (Case(call, element, n, result, n) for n in widths(next(turns)))
    for element, wide in zip(INTEGERS, INTEGERS[2:], strict=False):
        yield from (Case("upsample(x, u)", element, n, wide, n) for n in widths(next(turns)))
    for element, n in product(("int", "uint"), (1, 2)):
        for call in ("mul24(x >> 8, y >> 8)", "mad24(x >> 8, y >> 8, z)"):
            yield Case(call, element, n, element, n)


def choices():
    for turn, call in enumerate(CHOICES):
        for element, n in product(some(turn, NUMBERS, 2), (1, 2)):
            yield Case(call, element, n, element, n)
    for call, (element, n) in product(
        of("x", "any all"), zip(INTEGERS[::2], (8, 3, 1, 2), strict=True)
    ):
        yield Case(call, element, n, "int", 1)
    for element, n in zip(some(3, NUMBERS, 2), cycle([2, 4, 8])):
        yield from (Case(c, element, n, element, n) for c in ("shuffle(x, u)", "shuffle2(x, y, u)"))
    yield Case("shuffle(x, u.s36)", "short", 8, "short", 2)
    yield Case("shuffle2(x, y, (uint8)(3, 2, 1, 0, 4, 7, u))", "float", 2, "float", 8)


def conversions():
    """Without `_sat`, the specification leaves open what a float that is out of range becomes."""
    turns = count()
    for to, saturation, rounding in product(NUMBERS, ("", "_sat"), ROUNDINGS):
        if not (saturation and to in FLOATS):
            turn = next(turns)
            sources = (
                some(turn, NUMBERS[4:], 3)
                if to in FLOATS
                else some(turn, FLOATS, 1) + some(turn, INTEGERS, 1)
            )
            for element in NUMBERS if IS_THOROUGH else sources:
                n, is_open = widths(next(turns))[-1], element in FLOATS and not saturation
                x = "fabs(x)" if is_open and to[0] == "u" else "x"
                call = f"convert_{named(to, n)}{saturation}{rounding}({x})"
                yield Case(call, element, n, to, n, 0, is_open and to in INTEGERS)


def reinterpretations():
    """Widths of three are only compared with each other, since a fourth component is undefined."""
    for turn, to in enumerate(NUMBERS):
        for element in some(turn, NUMBERS, 2):
            size = max(BYTES[to], BYTES[element]) * (1 + turn % 2)
            n, m = size // BYTES[element], size // BYTES[to]
            yield Case(f"as_{named(to, m)}(x)", element, n, to, m)
    yield Case("as_int3(x)", "float", 3, "int", 3)
    yield Case("as_float3(x)", "uint", 4, "float", 3)
    yield Case("as_short4(x).s012", "ushort", 3, "short", 3)
    for name in ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"):
        yield Case(f"as_{name}(x)", "double", 1, "ulong", 1)


def _pieces(name, cases, most=150):
    """Compilers slow down on very long kernels."""
    starts = range(0, len(cases), most)
    return {f"{name}{start // most or ''}": cases[start : start + most] for start in starts}


KERNELS = {
    **_pieces("float", [*maths("float")]),
    **_pieces("double", [*maths("double")]),
    **_pieces("vectors", [*approximations(), *geometry(), *choices(), *reinterpretations()]),
    **_pieces("integers", [*integers()]),
    **_pieces("conversions", [*conversions()], 250),
}
