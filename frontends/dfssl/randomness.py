"""`rand` and `set_random_seed`."""

import math
from functools import partial

from xdsl.dialects import arith

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32, i64
from gpuopt.frontends.dfssl import streams
from gpuopt.frontends.dfssl.conversions import as_number, bits_of, convert, fit, value_of
from gpuopt.frontends.dfssl.flow import STREAM
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import I32, I64, INT, U64, promote
from gpuopt.frontends.dfssl.values import NONE, Number, Numeric, Staged

_PRECISION = {32: 24, 64: 53}


@builtin("set_random_seed")
def _set_seed(s: Stager, seed: Staged) -> Staged:
    if (number := as_number(s.b, seed, "a seed")).type.is_float:
        raise s.error(f"a seed must be an integer, not {seed}")
    s.variables |= streams.seeded(s.b, value_of(s.b, convert(s.b, number, I64)))
    return NONE


@builtin("rand")
def _rand(s: Stager, lo: Staged = NONE, hi: Staged = NONE) -> Staged:
    if lo == hi == NONE:
        return Number(I32, streams.top_bits(s.b, streams.draw(s), 31).to(i32))
    if NONE in (lo, hi):
        raise s.error("rand takes no bounds, or both: rand(lo, hi)")
    low, high = (as_number(s.b, bound, "a bound of rand") for bound in (lo, hi))
    return (_float if low.type.is_float or high.type.is_float else _integer)(s, low, high)


def _integer(s: Stager, lo: Numeric, hi: Numeric) -> Number:
    b, type_ = s.b, U64 if U64 in (lo.type, hi.type) else INT
    low, high = (bits_of(b, fit(b, bound, type_)) for bound in (lo, hi))
    if type_ == U64:
        b.check(_is_below(b, low, high), "the range of rand is empty")
    else:
        b.check(low < high, "the range of rand({0}, {1}) is empty", low, high)
    arguments = [streams.counter_of(s.variables[STREAM]), high - low]
    counter, offset = s.program.generated.call("rand<>", arguments, [i64] * 2, partial(_below, b))
    s.variables |= streams.at(counter)
    return Number(type_, (low + offset).to(type_.ir))


def _below(b: Builder, first: Value, count: Value) -> list[Value]:
    """It draws again if the bits lie in the last run of `count` words, which may be incomplete."""

    def attempt(counter: Value) -> list[Value]:
        counter, bits = streams.following(b, counter)
        offset = b.binary(arith.RemUIOp, None, bits, count)
        return [_is_below(b, -count, bits - offset), counter, offset]

    return b.repeat([first], attempt)


def _is_below(b: Builder, x: Value, y: Value) -> Value:
    return b.compare("lt", x, y, unsigned=True)


def _float(s: Stager, lo: Numeric, hi: Numeric) -> Number:
    b, type_ = s.b, promote(lo.type, hi.type)
    low, high = (value_of(b, convert(b, bound, type_)) for bound in (lo, hi))
    is_finite = (low > -math.inf) & (high < math.inf)
    b.check((low < high) & is_finite, "the range of rand is empty or infinite")
    digits = _PRECISION[type_.bits]
    share = streams.top_bits(b, streams.draw(s), digits).to(type_.ir) * 2.0**-digits
    # Spelt out, since only some devices would fuse a product and a sum. It cannot overflow.
    number = b.math("fma", share, high, b.math("fma", -share, low, low))
    return Number(type_, b.select((number >= low) & (number < high), number, low))
