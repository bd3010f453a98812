"""The array type, the terminators, and what the other ops share."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    irdl_attr_definition,
    irdl_op_definition,
)

from gpuopt.dialects.terminators import AbstractYield, AbstractYieldIf


@irdl_attr_definition
class ArrayType(ParametrizedAttribute, TypeAttribute):
    """`!fa.array<T>`: an immutable sequence of `T`, whose length is known at run time."""

    name = "fa.array"
    element: Attribute


def array_type(leaf: Attribute, rank: int) -> Attribute:
    """`leaf` inside so many levels of array."""
    return ArrayType(array_type(leaf, rank - 1)) if rank else leaf


def element_of(array: Attribute) -> Attribute:
    assert isinstance(array, ArrayType)
    return array.element


def rank_and_leaf(type_: Attribute) -> tuple[int, Attribute]:
    """How many arrays deep `type_` is, and what lies innermost."""
    rank = 0
    while isinstance(type_, ArrayType):
        rank, type_ = rank + 1, type_.element
    return rank, type_


def elements_of(arrays: Sequence[SSAValue]) -> list[Attribute]:
    return [element_of(array.type) for array in arrays]


def arrays_of(values: Sequence[SSAValue]) -> list[Attribute]:
    return [ArrayType(value.type) for value in values]


def flag_properties(**flags: bool) -> dict[str, Attribute | None]:
    return {name: UnitAttr() if on else None for name, on in flags.items()}


FLAGS_FORMAT = "(`associative` $associative^)? (`commutative` $commutative^)? "


@irdl_op_definition
class YieldOp(AbstractYield):
    """Ends a region of this dialect."""

    name = "fa.yield"


@irdl_op_definition
class YieldIfOp(AbstractYieldIf):
    """Ends the body of a traversal, which skips this element unless the condition holds."""

    name = "fa.yield_if"
