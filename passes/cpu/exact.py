"""Functions whose every step is exact, or all but the last."""

import math

from xdsl.dialects import arith

from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.cpu.floats import Format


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


def hypot(b: Builder, x: Value, y: Value, form: Format) -> Value:
    """A power of two scales the operands, so that their squares stay in range."""
    limit, shift = 2.0 ** (form.bias * 2 // 5), 2.0 ** (form.bias * 5 // 7)
    larger = b.binary(None, arith.MaxnumfOp, abs(x), abs(y))
    scale = b.select(larger < 1 / limit, shift, b.constant(1, x.type))
    scale = b.select(larger > limit, 1 / shift, scale)
    x, y = x * scale, y * scale
    return b.select(larger.eq(math.inf), larger, b.math("sqrt", x * x + y * y) / scale)
