"""Building scalar arithmetic, with the meaning that every device shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias

from xdsl.dialects import arith, ub
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check
from gpuopt.dialects.builder.core import Cursor
from gpuopt.dialects.builder.value import Operand, Value
from gpuopt.dialects.folding import fold, wrap
from gpuopt.dialects.mathx import MathX
from gpuopt.dialects.types import bit_width, i1, i64, index, is_float, is_integer

BinaryOp: TypeAlias = Callable[[SSAValue, SSAValue], Operation]


class ScalarBuilder(Cursor):
    """Types have no sign. Integers are taken as signed, unless a method is told `unsigned`."""

    def value(self, ssa: SSAValue) -> Value:
        return Value(self, ssa)

    def values(self, ssas: Iterable[SSAValue]) -> list[Value]:
        return [Value(self, ssa) for ssa in ssas]

    def emit(self, op: Operation) -> Value:
        """Insert an op with one result and return that, unless it folds to something simpler."""
        folded = fold(op)
        if folded is None:
            return Value(self, self.insert(op).results[0])
        op.drop_all_references()
        if isinstance(folded, int):
            return self.constant(folded, op.results[0].type)
        return Value(self, folded)

    def emit_all(self, op: Operation) -> list[Value]:
        """Insert an op and return its results."""
        return self.values(self.insert(op).results)

    def constant(self, number: int | float, type_: Attribute) -> Value:
        """`number` as a scalar of `type_`: an integer wraps, and a float rounds."""
        key = (repr(number), type_)
        known = self._constants.get(key)
        if known is None or known.owner.parent is None:
            op = self.insert(arith.ConstantOp(_number_attribute(number, type_)))
            known = self._constants[key] = op.result
        return Value(self, known)

    def undefined(self, type_: Attribute) -> Value:
        """A value of any type that may be passed along, but never looked at."""
        return self.emit(ub.PoisonOp(type_))

    def operand(self, operand: Operand, type_: Attribute) -> Value:
        """`operand` as a value of `type_`, which a Value must already have."""
        if not isinstance(operand, Value):
            return self.constant(operand, type_)
        if operand.type != type_:
            raise TypeError(f"expected a value of type {type_}, not {operand.type}")
        return operand

    def index(self, operand: Operand, *, unsigned: bool = False) -> Value:
        """An integer of any width as an `index`."""
        if isinstance(operand, Value):
            return self.convert(operand, index, unsigned=unsigned)
        return self.constant(operand, index)

    def _alike(self, a: Operand, b: Operand) -> tuple[Value, Value]:
        type_ = a.type if isinstance(a, Value) else b.type if isinstance(b, Value) else index
        return self.operand(a, type_), self.operand(b, type_)

    def binary(
        self, on_integers: BinaryOp | None, on_floats: BinaryOp | None, a: Operand, b: Operand
    ) -> Value:
        a, b = self._alike(a, b)
        make = on_floats if is_float(a.type) else on_integers if is_integer(a.type) else None
        if make is None:
            raise TypeError(f"this operator does not apply to {a.type}")
        return self.emit(make(a.ssa, b.ssa))

    def compare(self, relation: str, a: Operand, b: Operand, *, unsigned: bool = False) -> Value:
        """One of eq, ne, lt, le, gt and ge. Only ne holds of NaN, and false is less than true."""
        a, b = self._alike(a, b)
        if is_float(a.type):
            order = "u" if relation == "ne" else "o"
            return self.emit(arith.CmpfOp(a.ssa, b.ssa, order + relation))
        sign = "" if relation in ("eq", "ne") else "u" if unsigned or a.type == i1 else "s"
        return self.emit(arith.CmpiOp(a.ssa, b.ssa, sign + relation))

    def in_range(self, position: Operand, limit: Operand) -> Value:
        """Whether 0 <= position < limit, for a limit that is not negative."""
        return self.compare("lt", position, limit, unsigned=True)

    def select(self, condition: Value, a: Operand, b: Operand) -> Value:
        a, b = self._alike(a, b)
        return self.emit(arith.SelectOp(condition.ssa, a.ssa, b.ssa))

    def min(self, a: Operand, b: Operand, *, unsigned: bool = False) -> Value:
        """The lesser one, or NaN if either is."""
        a, b = self._alike(a, b)
        on_integers = arith.MinUIOp if unsigned else arith.MinSIOp
        return a & b if a.type == i1 else self.binary(on_integers, arith.MinimumfOp, a, b)

    def max(self, a: Operand, b: Operand, *, unsigned: bool = False) -> Value:
        """The greater one, or NaN if either is."""
        a, b = self._alike(a, b)
        on_integers = arith.MaxUIOp if unsigned else arith.MaxSIOp
        return a | b if a.type == i1 else self.binary(on_integers, arith.MaximumfOp, a, b)

    def math(self, name: str, *operands: Value) -> Value:
        """An op of `math` or `mathx`, such as "sqrt" or "hypot"; or "abs", "min" or "max"."""
        plain: dict[str, Callable[..., Value]] = {"abs": abs, "min": self.min, "max": self.max}
        if name in plain:
            return plain[name](*operands)
        return self.emit(_functions()[name](*(operand.ssa for operand in operands)))

    def check(self, condition: Value, message: str, *details: Operand) -> None:
        """Fault here unless the condition holds. `{0}` and `{1}` stand for the integer details."""
        if condition.constant != 1:
            numbers = [self.index(detail).ssa for detail in details]
            self.insert(check.ThatOp(condition.ssa, message, numbers, self.source_location))

    def check_range(self, position: Value, length: Operand, title: str = "") -> None:
        """Fault unless the position is in range. The message calls the array by its `title`."""
        message = f"index {{0}} is out of range for {title and f'{title}, of '}length {{1}}"
        self.check(self.in_range(position, length), message, position, length)

    def shift_left(self, a: Value, count: Operand) -> Value:
        return self.binary(arith.ShLIOp, None, a, self._shift_count(count, a.type))

    def shift_right(self, a: Value, count: Operand, *, unsigned: bool = False) -> Value:
        kind = arith.ShRUIOp if unsigned else arith.ShRSIOp
        return self.binary(kind, None, a, self._shift_count(count, a.type))

    def _shift_count(self, count: Operand, type_: Attribute) -> Value:
        return self.operand(count, type_) & (bit_width(type_) - 1)

    def quot(self, a: Operand, b: Operand, *, unsigned: bool = False) -> Value:
        """Integer division that rounds towards zero. It faults on zero, and MIN / -1 wraps."""
        a, b = self._alike(a, b)
        if unsigned:
            return self.binary(arith.DivUIOp, None, a, self._nonzero(b))
        quotient = self.binary(arith.DivSIOp, None, a, self._safe_divisor(b))
        negates = b.eq(-1)
        return quotient if negates.constant == 0 else self.select(negates, -a, quotient)

    def rem(self, a: Operand, b: Operand, *, unsigned: bool = False) -> Value:
        """The remainder of `quot`, which has the sign of `a`."""
        a, b = self._alike(a, b)
        if unsigned:
            return self.binary(arith.RemUIOp, None, a, self._nonzero(b))
        return self.binary(arith.RemSIOp, None, a, self._safe_divisor(b))

    def div(self, a: Operand, b: Operand) -> Value:
        """Integer division that rounds down."""
        a, b = self._alike(a, b)
        if (shift := _exponent_of_two(b)) is not None:
            return a >> shift
        quotient = self.quot(a, b)
        return quotient - self._rounded_up(a - quotient * b, b).to(a.type)

    def mod(self, a: Operand, b: Operand) -> Value:
        """The remainder of `div`, which has the sign of `b`."""
        a, b = self._alike(a, b)
        if _exponent_of_two(b) is not None:
            return a & (b - 1)
        remainder = self.rem(a, b)
        return self.select(self._rounded_up(remainder, b), remainder + b, remainder)

    def ceil_div(self, a: Operand, b: Operand) -> Value:
        """Division of `index` values that rounds up."""
        return (self.index(a) + (self.index(b) - 1)) // self.index(b)

    def _nonzero(self, divisor: Value) -> Value:
        self.check(divisor.ne(0), "division by zero")
        return divisor

    def _safe_divisor(self, divisor: Value) -> Value:
        return self.select(self._nonzero(divisor).eq(-1), 1, divisor)

    def _rounded_up(self, remainder: Value, divisor: Value) -> Value:
        if divisor.constant is not None:
            return remainder < 0 if divisor.constant > 0 else remainder > 0
        return remainder.ne(0) & ((remainder ^ divisor) < 0)

    def convert(self, value: Value, type_: Attribute, *, unsigned: bool = False) -> Value:
        """Convert a number. Integers wrap, true is 1, and floats saturate with NaN as 0.

        `unsigned` is said of the value, or if that is a float, of the result.
        """
        source = value.type
        if source == type_:
            return value
        if type_ == i1:
            return value.ne(0)
        unsigned |= source == i1
        if index in (source, type_):
            other = type_ if source == index else source
            if is_float(other) or (unsigned and type_ == index and source != i64):
                word = self.convert(value, i64, unsigned=unsigned)
                return self.convert(word, type_, unsigned=unsigned)
            return self.emit(arith.IndexCastOp(value.ssa, type_))
        wider = bit_width(type_) > bit_width(source)
        kind: type[Operation]
        if is_float(source) and is_float(type_):
            kind = arith.ExtFOp if wider else arith.TruncFOp
        elif is_float(source):
            kind = arith.FPToUIOp if unsigned else arith.FPToSIOp
        elif is_float(type_):
            kind = arith.UIToFPOp if unsigned else arith.SIToFPOp
        elif wider:
            kind = arith.ExtUIOp if unsigned else arith.ExtSIOp
        else:
            kind = arith.TruncIOp
        return self.emit(kind.create(operands=[value.ssa], result_types=[type_]))

    def bitcast(self, value: Value, type_: Attribute) -> Value:
        """The same bits as another type of the same width."""
        if value.type == type_:
            return value
        if index in (value.type, type_):
            word = self.convert(value, i64) if value.type == index else self.bitcast(value, i64)
            return self.convert(word, index) if type_ == index else self.bitcast(word, type_)
        return self.emit(arith.BitcastOp(value.ssa, type_))


@cache
def _functions() -> dict[str, Callable[..., Operation]]:
    from xdsl.dialects.math import Math  # Many programs need none, and it is slow to import.

    return {op.name.partition(".")[2]: op for op in (*Math.operations, *MathX.operations)}


def _number_attribute(number: int | float, type_: Attribute) -> IntegerAttr | FloatAttr:
    if isinstance(type_, (IntegerType, IndexType)) and isinstance(number, int):
        return IntegerAttr(wrap(number, type_), type_)
    if isinstance(type_, AnyFloat):
        return FloatAttr(float(number), type_)
    raise TypeError(f"{number!r} is not a constant of type {type_}")


def _exponent_of_two(value: Value) -> int | None:
    number = value.constant
    if isinstance(number, int) and number > 0 and number & (number - 1) == 0:
        return number.bit_length() - 1
    return None
