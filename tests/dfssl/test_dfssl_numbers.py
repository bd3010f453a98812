"""Operators and functions on numbers mean what they do in Python with NumPy 2."""

import itertools
import math
import operator

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64

TYPES = (i8, i16, i32, i64, u8, u16, u32, u64, f32, f64)


def test_promotion_is_numpys():
    def sums(x: i32):
        values = [t(x) for t in TYPES] + [int(x), float(x), 3, 2.5]
        return tuple([Buffer.alloc(type(a + b), 0) for a in values for b in values])

    got = dfssl.program(sums).compile("interp")(3)
    assert [x.dtype for x in got] == [x.dtype for x in sums(i32(3))]


def integer_operators(x, y):
    count = y & 127
    arithmetic = x + y, x - y, x * y, x // y, x % y, x / y, -x, abs(x), x**3, x**count
    bits = x & y, x | y, x ^ y, ~x, x << count, x >> count, x << 3, x >> 3
    constants = x // 4, x % 4, x // 7, x % 7, 100 // y, divmod(x, y)
    return arithmetic, bits, constants, x < y, x >= y, x == y, min(x, y), max(x, y)


def test_integers_of_each_width(agrees):
    def all_widths(x: i64, y: i64):
        return [integer_operators(t(x), t(y)) for t in (i8, u8, i32, u32, i64, u64)]

    numbers = [-(2**63), -(2**31), -129, -7, -1, 1, 2, 33, 70, 2**31 - 1, 2**63 - 1]
    agrees(all_widths, *itertools.product([0, *numbers], [n | 1 for n in numbers]))


def test_pythons_own_numbers(agrees):
    def own(x: int, y: int, z: float):
        whole = x // y, x % y, x / y, x**2, x**-1, x << 5, x >> 70, divmod(x, y), -x, ~x
        truths = (x > 0) + (y > 0), (x > 0) * 2.5, (x > 0) & (y > 0), -(x > 0), bool(z), not x
        large = 2**70 // 2**68, 10**30 / 10**28, 1 << 62
        return whole, truths, large, x * z, z // y, z % y, int(z), float(x), 1 < x <= y != 3

    agrees(own, *itertools.product([-17, 2, 40], [-5, 3, 50], [-2.5, 0.0, 7.75]))


def test_floats(agrees):
    def each(x, y):
        return (
            x + y,
            x * y,
            x / y,
            x // y,
            x % y,
            x**2,
            abs(x) ** y,
            x < y,
            x != y,
            min(x, y),
            max(x, y),
        )

    def both(x: f64, y: f64):
        return (
            each(x, y),
            each(f32(x), f32(y)),
            f32(x) * 0.1,
            f32(x) * y,
            f32(x) + i16(3),
            f32(x) + i32(3),
        )

    numbers = [-7.5, -0.0, 0.0, 0.1, 1.0, 3.0, math.inf, math.nan]
    agrees(both, *itertools.product(numbers, numbers))


def test_integers_compare_by_value(agrees):
    def compared(x: i64, y: u64, z: u8):
        pairs = (
            (x, y),
            (y, x),
            (z, 300),
            (z, -1),
            (y, -1),
            (y, 2**63),
            (x, 2**70),
            (z, int(x)),
            (y, int(x)),
        )
        return [(a < b, a <= b, a == b, a != b, a > b) for a, b in pairs]

    agrees(compared, (-1, 2**64 - 1, 255), (2**62 + 1, 2**62, 0), (7, 7, 7), (300, 2**63, 44))


def test_maths(agrees):
    names = (
        "sqrt exp log log2 log10 log1p expm1 sin cos tan sinh cosh tanh fabs degrees isnan isinf"
    )
    of_math = [getattr(math, n) for n in f"{names} asin acos atan erf erfc gamma lgamma".split()]
    of_numpy = [getattr(np, n) for n in f"{names} arcsin arctanh floor ceil rint abs".split()]

    def functions(x: f32, n: i32):
        y = float(x) * n
        rounded = math.floor(y), math.ceil(y), math.trunc(y), round(y), round(x * n, 2), round(n)
        binary = (
            math.atan2(x, n),
            math.hypot(x, n, 2),
            math.pow(x, n),
            math.fmod(n, x),
            math.log(x, 3),
        )
        whole = math.gcd(n, 12), math.isqrt(abs(n)), math.ldexp(x, int(n)), pow(n, 2), math.pi * x
        others = (
            np.minimum(x, 0.5),
            np.maximum(n, 2),
            np.arctan2(x, x),
            np.sqrt(abs(n)),
            operator.mul(x, 2),
        )
        return [f(x) for f in of_math], [f(x) for f in of_numpy], rounded, binary, whole, others

    agrees(functions, (0.25, 10), (0.5, -3), (0.875, 1000))


def test_a_store_or_a_cast_converts(device):
    @dfssl.program
    def converted(x: f64, n: i64):
        small = Buffer.alloc(u8, 3)
        small[0], small[1], small[2] = n, x, 257
        return small, i32(x), u32(x), i8(n), int(x), f32(2**24 + 1)

    run = converted.compile(device)
    small, *others = run(-1e30, 511)
    assert [*small, *others] == [255, 0, 1, -(2**31), 0, -1, -(2**63), 2**24]
    assert run(math.nan, 0)[1] == 0


@pytest.mark.parametrize(
    ("which", "words"),
    [
        *enumerate(
            [
                "division by zero",
                "division by zero",
                "negative shift count",
                "negative power",
                "300 is out of range for u8",
                "-1 is out of range for u8",
                "step of a range",
                "assertion failed: x > 0",
                "assertion failed: 0 is even, not {x / 2}",
                "ValueError: no {0} and {1}",
                "'min' is given an empty sequence",
            ]
        )
    ],
)
def test_faults(device, marked, which, words):
    with pytest.raises(gpuopt.RunError) as caught:
        faulty.compile(device)(which, 0)
    marked(caught.value, words)


@dfssl.program
def faulty(which: i32, x: i32):
    if which == 0:
        return 1 // x  # here
    if which == 1:
        return 1 % 0  # here
    if which == 2:
        return 1 << x - 1  # here
    if which == 3:
        return 2 ** (x - 1)  # here
    if which == 4:
        return u8(x) + 300  # here
    if which == 5:
        return u8(x) + int(x - 1)  # here
    if which == 6:
        return len(range(0, 5, x))  # here
    if which == 7:
        assert x > 0  # here
    if which == 8:
        assert x > 0, f"{x} is even, not {x / 2}"  # here
    if which == 9:
        raise ValueError("no {0} and {1}")  # here
    return min(i for i in range(x))  # here


def test_a_float_is_rounded_to_digits_as_in_python(device):
    def rounded(x: float):
        return round(x, 2), round(x, 0), round(x, -1), round(x, 17), round(x, -22)

    compiled = dfssl.program(rounded).compile(device)
    ties = [k / 1000 for k in range(5, 1200, 30)] + [0.125, 2.5, 25.0, 2.5e22, 1.5e23 - 5e21]
    for x in [*ties, 1.115, 2.675, 0.0, 0.004, 2.0**52 / 100 + 1, 1e308, math.inf, math.nan]:
        for signed in (x, -x):
            assert [float(y).hex() for y in compiled(signed)] == [y.hex() for y in rounded(signed)]


def test_the_ends_of_a_range_may_be_far_apart(agrees, device):
    def first_few(numbers):
        total = 1
        for turn, number in enumerate(numbers):
            if turn == 3:
                break
            total = total * 101 + number % 101
        return total

    def probed(numbers):
        last = 0
        for last in reversed(numbers):  # noqa: B007
            break
        return first_few(numbers), last, numbers[0] if numbers else 0, 4 in numbers, -7 in numbers

    def far(start: int, stop: int, step: int):
        plain = range(start, stop), range(start, stop, -1), range(0, stop, 2)
        return [probed(x) for x in (*plain, range(start, stop, step))]

    ends = -(2**63), -5, 7, 2**63 - 1
    agrees(far, *itertools.product(ends, ends, (1, -2, 3, 2**62, -(2**63))))

    @dfssl.program
    def length(start: int):
        return len(range(start, 2**63 - 1))

    assert length.compile(device)(0) == 2**63 - 1
    with pytest.raises(gpuopt.RunError, match="the length of this range"):
        length.compile(device)(-1)


def test_an_int_and_a_float_compare_exactly(agrees):
    def compared(n: int, x: float):
        pairs = (
            (n, x),
            (x, n),
            (n, 2.0**63),
            (2**53 + 1, x),
            (x, -(2**70) - 1),
            (i64(n), x),
            (n, f64(x)),
        )
        return [(a < b, a <= b, a == b, a != b) for a, b in pairs]

    wholes = 3, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)
    reals = 3.0, 3.5, 2.0**53, -(2.0**53), 2.0**63, -(2.0**63), -(2.0**70), math.nan
    agrees(compared, *itertools.product(wholes, reals))


def test_a_dtype_equals_each_name_of_its_type(agrees):
    double = np.dtype(float)

    def compared(xs: Buffer[f64], ns: Buffer[i64]):
        names = f64, float, int, i64, bool, u8, "f8", "int64", ">f8", "no type", double
        kinds = xs.dtype, ns.dtype, Buffer.alloc(bool, 1).dtype, double, type(xs[0]), float
        return (
            [kind == name for kind in kinds for name in names],
            xs.dtype is f64,
            xs.dtype is double,
        )

    agrees(compared, (np.ones(1), np.ones(1, i64)))
