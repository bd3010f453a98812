"""The scalar types, and questions about them."""

from xdsl.dialects.builtin import (
    Float32Type,
    Float64Type,
    IndexType,
    IntegerType,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute

__all__ = ["f32", "f64", "i1", "i8", "i16", "i32", "i64", "index"]

index = IndexType()
"""The type of lengths and indices: 64 bits on every device."""


def is_integer(type_: Attribute) -> bool:
    return isinstance(type_, (IntegerType, IndexType))


def is_float(type_: Attribute) -> bool:
    return isinstance(type_, (Float32Type, Float64Type))


def is_scalar(type_: Attribute) -> bool:
    return is_integer(type_) or is_float(type_)


def is_machine_scalar(type_: Attribute) -> bool:
    """Whether C has such a type, so that its bytes have a meaning."""
    return is_scalar(type_) and bit_width(type_) in (1, 8, 16, 32, 64)


def bit_width(type_: Attribute) -> int:
    if isinstance(type_, IndexType):
        return 64
    if isinstance(type_, (IntegerType, Float32Type, Float64Type)):
        return type_.bitwidth
    raise TypeError(f"{type_} is not a scalar type")


def byte_width(type_: Attribute) -> int:
    """The room that a scalar takes in memory."""
    return (bit_width(type_) + 7) // 8
