"""The types of numbers, and how NumPy 2 promotes them."""

from dataclasses import dataclass

from xdsl.ir import Attribute

from gpuopt.dialects.types import index
from gpuopt.frontends.opencl import types as c


@dataclass(frozen=True)
class Type:
    name: str
    scalar: c.Scalar
    """The type of OpenCL C that has the same values."""
    is_weak: bool = False
    """Whether it is one of Python's own, which give way to the other operand's."""

    def __str__(self) -> str:
        return self.name

    @property
    def ir(self) -> Attribute:
        """Python's `int` is an `index`, so that positions visibly move in even steps."""
        return index if self == INT else self.scalar.ir

    @property
    def is_float(self) -> bool:
        return self.scalar.is_float

    @property
    def is_signed(self) -> bool:
        return self.scalar.is_signed

    @property
    def bits(self) -> int:
        return self.scalar.bits

    @property
    def strong(self) -> "Type":
        """What a buffer of it holds."""
        return I64 if self == INT else F64 if self == FLOAT else self

    def holds(self, integer: float) -> bool:
        least, most = self.scalar.limits
        return least <= integer <= most


BOOL = Type("bool", c.BOOL, True)
INT, FLOAT = Type("int", c.LONG, True), Type("float", c.DOUBLE, True)
I8, I16, I32, I64 = (Type(f"i{n}", c.integer(n, signed=True)) for n in (8, 16, 32, 64))
U8, U16, U32, U64 = (Type(f"u{n}", c.integer(n, signed=False)) for n in (8, 16, 32, 64))
F32, F64 = Type("f32", c.FLOAT), Type("f64", c.DOUBLE)

BY_NAME = {t.name: t for t in (BOOL, INT, FLOAT, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64)}


def of_scalar(scalar: c.Scalar) -> Type:
    return next(t for t in BY_NAME.values() if t.strong == t and t.scalar == scalar)


def promote(x: Type, y: Type) -> Type:
    """The type in which an operator works on these two."""
    if x == y or y == BOOL:
        return x
    if x == BOOL:
        return y
    if x.is_weak and y.is_weak:
        return FLOAT
    if x.is_weak or y.is_weak:
        weak, other = (x, y) if x.is_weak else (y, x)
        return F64 if weak.is_float and not other.is_float else other
    if x.is_float or y.is_float:
        return F32 if all(t == F32 or t.bits <= 16 for t in (x, y)) else F64
    if x.is_signed == y.is_signed:
        return max(x, y, key=lambda t: t.bits)
    bits = max(t.bits if t.is_signed else 2 * t.bits for t in (x, y))
    return BY_NAME.get(f"i{bits}", F64)
