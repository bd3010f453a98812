from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from gpuopt.dialects import text
from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.dialects.types import bit_width, f32, f64, i64, index, is_float
from gpuopt.passes.rewriting import rewrite
from gpuopt.passes.scalar.digits import shortest_decimal
from gpuopt.passes.utils.symbols import Functions

_FRACTION_BITS: dict[Attribute, int] = {f32: 23, f64: 52}
_POSITIONAL = range(-4, 16)
"""The powers of ten that are written without an exponent."""


@dataclass(frozen=True)
class ExpandFormats(ModulePass):
    """Spell out `text.format` in integer arithmetic, as one function for each kind of number.

    Kernels can then format numbers too.

        %n, %a, %b, %c = text.format %x : f32 -> i64, i64, i64

    becomes

        %n, %a, %b, %c = func.call @format_f32(%x)
    """

    name = "expand-formats"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions, names = Functions(op), dict[str, str]()

        def call(b: Builder, format_: text.FormatOp) -> Sequence[Value]:
            number, unsigned = b.value(format_.number), format_.unsigned is not None
            if not is_float(number.type):
                number, width = number.to(i64), bit_width(number.type)
                if unsigned and width < 64:
                    number, unsigned = number & 2**width - 1, False
            if (kind := "u" * unsigned + str(number.type)) not in names:
                names[kind] = functions.fresh_name(f"format_{kind}")
                top = Builder.for_module(op)
                with top.located(format_):
                    _define(top, names[kind], number.type, unsigned)
            return b.call(names[kind], [number], format_.result_types)

        rewrite(op, text.FormatOp, call)


def _define(b: Builder, name: str, type_: Attribute, unsigned: bool) -> None:
    with b.function(name, [("number", type_)], public=False) as (number,):
        line = _Line(b)
        if is_float(type_):
            _write_float(b, line, number)
        elif unsigned:
            line.put_number(b.index(number))
        else:
            line.put_if(number < 0, "-")
            line.put_number(b.index(abs(number)))
        b.return_(line.length[0], *(line.words[n] for n in range(text.WORDS)))


class _Line:
    def __init__(self, b: Builder):
        self.b = b
        (self.length,) = b.variables([b.index(0)]).fields
        self.words = b.scratch(i64, text.WORDS)
        for number in range(text.WORDS):
            self.words[number] = 0

    def _set(self, position: Value, byte: Operand) -> None:
        self.words[position // 8] |= self.b.operand(byte, i64) << (position % 8 * 8).to(i64)

    def put(self, word: str) -> None:
        for character in word:
            self._set(self.length[0], ord(character))
            self.length[0] += 1

    def put_if(self, condition: Value, word: str) -> None:
        with self.b.if_(condition):
            self.put(word)

    def put_number(self, number: Value, decimals: Operand = 0, least: Operand = 1) -> None:
        """An unsigned number of at least so many digits, of which the last are decimals."""
        b, decimals = self.b, self.b.index(decimals)
        count = b.max(_count_digits(b, number), least) + (decimals > 0).to(index)
        self.length[0] += count

        def put_last(place: Value, rest: Value) -> list[Value]:
            is_point = (decimals > 0) & place.eq(decimals)
            byte = b.select(is_point, ord("."), (rest % 10).to(i64) + ord("0"))
            self._set(self.length[0] - 1 - place, byte)
            return [b.select(is_point, rest, rest // 10)]

        b.accumulate(count, [number], put_last)


def _count_digits(b: Builder, number: Value) -> Value:
    def step(count: Value, rest: Value) -> list[Value]:
        return [(rest // 10).ne(0), count + 1, rest // 10]

    return b.repeat([b.index(0), number], step)[0]


def _write_float(b: Builder, line: _Line, number: Value) -> None:
    width, fraction_bits = bit_width(number.type), _FRACTION_BITS[number.type]
    highest = 2 ** (width - 1 - fraction_bits) - 1
    offset = highest // 2 + fraction_bits
    bits = b.bitcast(number, IntegerType(width)).to(i64)
    fraction, biased = bits & 2**fraction_bits - 1, bits >> fraction_bits & highest
    line.put_if((bits < 0) & (biased.ne(highest) | fraction.eq(0)), "-")
    with b.if_(biased.eq(highest)):
        line.put_if(fraction.eq(0), "inf")
        line.put_if(fraction.ne(0), "nan")
    with b.else_():
        mantissa = fraction | biased.ne(0).to(i64) << fraction_bits
        exponent, at_power_of_two = b.max(biased, 1) - offset, fraction.eq(0) & (biased > 1)
        digits, power = b.if_else(
            mantissa.eq(0),
            lambda: [mantissa, mantissa],
            lambda: shortest_decimal(b, mantissa, exponent, at_power_of_two, offset),
        )
        _write_decimal(b, line, b.index(digits), b.index(power))


def _write_decimal(b: Builder, line: _Line, digits: Value, power: Value) -> None:
    later = _count_digits(b, digits) - 1
    magnitude = power + later
    positional = (magnitude >= _POSITIONAL.start) & (magnitude < _POSITIONAL.stop)
    zeros = b.select(positional, power + 1, 0)
    (digits,) = b.accumulate(zeros, [digits], lambda _, padded: [padded * 10])
    decimals = b.select(positional, b.max(-power, 1), later)
    line.put_number(digits, decimals, decimals + 1)
    with b.if_(~positional):
        line.put("e")
        line.put_if(magnitude < 0, "-")
        line.put_if(magnitude >= 0, "+")
        line.put_number(abs(magnitude), least=2)
