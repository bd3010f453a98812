"""The prelude's arithmetic that takes more than one op."""

from gpuopt.dialects.builder import Builder, Value

_LARGEST_UNROLLED_EXPONENT = 64


def signum(b: Builder, x: Value) -> Value:
    """Zero keeps its sign, and NaN stays NaN."""
    return b.select(x > 0, 1, b.select(x < 0, -1, x))


def power(b: Builder, base: Value, exponent: Value) -> Value:
    """By repeated squaring."""
    known = exponent.constant
    if isinstance(known, int) and 0 < known <= _LARGEST_UNROLLED_EXPONENT:
        return _known_power(base, known)
    b.check(exponent >= 0, "the exponent {0} is negative", exponent)

    def step(result: Value, square: Value, bits: Value) -> list[Value]:
        result = b.select((bits & 1).ne(0), result * square, result)
        return [bits > 1, result, square * square, bits >> 1]

    return b.repeat([b.constant(1, base.type), base, exponent], step)[0]


def _known_power(base: Value, exponent: int) -> Value:
    if exponent == 1:
        return base
    rest = _known_power(base * base, exponent // 2)
    return rest * base if exponent % 2 else rest


def gcd(b: Builder, x: Value, y: Value) -> Value:
    def step(x: Value, y: Value) -> list[Value]:
        more = y.ne(0)
        return [more, b.select(more, y, x), b.rem(x, b.select(more, y, 1))]

    return abs(b.repeat([x, y], step)[0])


def lcm(b: Builder, x: Value, y: Value) -> Value:
    divisor = gcd(b, x, y)
    return abs(b.quot(x, b.select(divisor.eq(0), 1, divisor)) * y)
