"""SSA values with Python's operators."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from xdsl.dialects import arith
from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import index, is_float

if TYPE_CHECKING:
    from gpuopt.dialects.builder.scalars import ScalarBuilder


class Value:
    """An SSA value, whose operators insert ops at its builder's current point.

    A Python number takes the type of the other operand. Integers are signed and wrap, `//` and `%`
    round down and fault on zero, and shift counts are taken modulo the width. For speed, `//` and
    `%` on `index` values are unchecked and need operands that are not negative. `==` tells
    whether two are the same object, so equality is `eq` and `ne`.
    """

    __slots__ = ("builder", "ssa")

    def __init__(self, builder: ScalarBuilder, ssa: SSAValue):
        self.builder = builder
        self.ssa = ssa

    @property
    def type(self) -> Attribute:
        return self.ssa.type

    @property
    def constant(self) -> int | float | None:
        """The number that this value is known to be, if any."""
        return constant_of(self.ssa)

    def named(self, hint: str) -> Value:
        """Suggest a name for printed IR. One that MLIR's syntax does not allow is ignored."""
        if self.ssa.name_hint is None and hint.isascii() and SSAValue.is_valid_name(hint):
            self.ssa.name_hint = hint
        return self

    def to(self, type_: Attribute) -> Value:
        return self.builder.convert(self, type_)

    def __bool__(self) -> bool:
        raise TypeError("a Value is known only when the program runs: use the builder's if_")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float):
            raise TypeError("a Value is compared with eq and ne, as in x.eq(0), not with == or !=")
        return self is other

    __hash__ = object.__hash__

    def __add__(self, other: Operand) -> Value:
        return self.builder.binary(arith.AddiOp, arith.AddfOp, self, other)

    def __radd__(self, other: float) -> Value:
        return self + other

    def __sub__(self, other: Operand) -> Value:
        return self.builder.binary(arith.SubiOp, arith.SubfOp, self, other)

    def __rsub__(self, other: float) -> Value:
        return self.builder.binary(arith.SubiOp, arith.SubfOp, other, self)

    def __mul__(self, other: Operand) -> Value:
        return self.builder.binary(arith.MuliOp, arith.MulfOp, self, other)

    def __rmul__(self, other: float) -> Value:
        return self * other

    def __truediv__(self, other: Operand) -> Value:
        return self.builder.binary(None, arith.DivfOp, self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self.builder.binary(None, arith.DivfOp, other, self)

    def __pow__(self, other: Operand) -> Value:
        if not is_float(self.type):
            raise TypeError(f"this operator does not apply to {self.type}")
        return self.builder.math("powf", self, self.builder.operand(other, self.type))

    def __rpow__(self, other: float) -> Value:
        return self.builder.operand(other, self.type) ** self

    def __floordiv__(self, other: Operand) -> Value:
        if self.type == index:
            return self.builder.binary(arith.DivUIOp, None, self, other)
        return self.builder.div(self, other)

    def __rfloordiv__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) // self

    def __mod__(self, other: Operand) -> Value:
        if self.type == index:
            return self.builder.binary(arith.RemUIOp, None, self, other)
        return self.builder.mod(self, other)

    def __rmod__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) % self

    def __neg__(self) -> Value:
        return self.builder.emit(arith.NegfOp(self.ssa)) if is_float(self.type) else 0 - self

    def __abs__(self) -> Value:
        if is_float(self.type):
            return self.builder.math("absf", self)
        return self.builder.max(self, -self)

    def __and__(self, other: Operand) -> Value:
        return self.builder.binary(arith.AndIOp, None, self, other)

    def __rand__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) & self

    def __or__(self, other: Operand) -> Value:
        return self.builder.binary(arith.OrIOp, None, self, other)

    def __ror__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) | self

    def __xor__(self, other: Operand) -> Value:
        return self.builder.binary(arith.XOrIOp, None, self, other)

    def __rxor__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) ^ self

    def __invert__(self) -> Value:
        return self ^ -1

    def __lshift__(self, count: Operand) -> Value:
        return self.builder.shift_left(self, count)

    def __rlshift__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) << self

    def __rshift__(self, count: Operand) -> Value:
        return self.builder.shift_right(self, count)

    def __rrshift__(self, other: int) -> Value:
        return self.builder.operand(other, self.type) >> self

    def eq(self, other: Operand) -> Value:
        return self.builder.compare("eq", self, other)

    def ne(self, other: Operand) -> Value:
        return self.builder.compare("ne", self, other)

    def __lt__(self, other: Operand) -> Value:
        return self.builder.compare("lt", self, other)

    def __le__(self, other: Operand) -> Value:
        return self.builder.compare("le", self, other)

    def __gt__(self, other: Operand) -> Value:
        return self.builder.compare("gt", self, other)

    def __ge__(self, other: Operand) -> Value:
        return self.builder.compare("ge", self, other)


Operand: TypeAlias = Value | int | float


def unwrap(values: Iterable[Value]) -> list[SSAValue]:
    return [value.ssa for value in values]
