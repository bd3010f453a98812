"""Functions whose every step is exact, or all but the last."""

import math

from xdsl.dialects import arith

from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.cpu.floats import Format, power_of_two


def fmod(b: Builder, x: Value, y: Value, form: Format) -> Value:
    """Long division in binary."""
    valid = (abs(x) < math.inf) & (abs(y) > 0)
    rest, unit = b.select(valid, abs(x), 0), b.select(valid, abs(y), 1)

    def double(part: Value) -> list[Value]:
        fits = part * 2 <= rest
        return [fits, b.select(fits, part * 2, part)]

    def subtract(left: Value, part: Value) -> list[Value]:
        return [part > unit, b.select(left >= part, left - part, left), part * 0.5]

    left, _ = b.repeat([rest, *b.repeat([unit], double)], subtract)
    return b.select(valid, b.math("copysign", left, x), math.nan)


def ldexp(b: Builder, x: Value, exponent: Value, form: Format) -> Value:
    """In three steps. A step down stops short of the subnormals, so that only one rounds."""
    left, least, most = exponent.to(form.bits), 1 - form.bias, form.bias
    for _ in range(2):
        down = b.select(left < least, b.constant(least + form.fraction + 1, form.bits), 0)
        step = b.select(left > most, most, down)
        x, left = x * power_of_two(b, step, x, form), left - step
    return x * power_of_two(b, b.min(b.max(left, least), most), x, form)


def logb(b: Builder, x: Value, form: Format) -> Value:
    size = abs(x)
    is_subnormal = size < 2.0 ** (1 - form.bias)
    normal = b.select(is_subnormal, size * 2.0**form.fraction, size)
    exponent = (b.bitcast(normal, form.bits) >> form.fraction).to(x.type) - form.bias
    exponent = b.select(is_subnormal, exponent - form.fraction, exponent)
    return b.select(size < math.inf, b.select(size.eq(0), -math.inf, exponent), size)


def hypot(b: Builder, x: Value, y: Value, form: Format) -> Value:
    """A power of two scales the operands, so that their squares stay in range."""
    limit, shift = 2.0 ** (form.bias * 2 // 5), 2.0 ** (form.bias * 5 // 7)
    larger = b.binary(None, arith.MaxnumfOp, abs(x), abs(y))
    scale = b.select(larger < 1 / limit, shift, b.constant(1, x.type))
    scale = b.select(larger > limit, 1 / shift, scale)
    x, y = x * scale, y * scale
    return b.select(larger.eq(math.inf), larger, b.math("sqrt", x * x + y * y) / scale)
