"""Arrays that are split in blocks over ranks.

The blocks follow each other in the order of the ranks, and any of them may be empty. An array of
arrays is split between its rows. Every value of another type is *whole*: each rank has its own.
"""

from __future__ import annotations

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from gpuopt.dialects.fa.core import ArrayType, element_of, rank_and_leaf
from gpuopt.dialects.place.collectives import Collective
from gpuopt.dialects.types import i1, index, is_integer, is_scalar
from gpuopt.dialects.verification import require, require_types

DISTRIBUTED = "place.distributed"
"""Marks a module whose entry points take and return this rank's block of each array but text."""


@irdl_attr_definition
class SplitType(ParametrizedAttribute, TypeAttribute):
    """`!place.split<T>`: an array of `T`, of which each rank holds one block."""

    name = "place.split"
    element: Attribute

    def verify(self) -> None:
        require(can_split(ArrayType(self.element)), "only scalars and their arrays can be split")


def can_split(type_: Attribute) -> bool:
    rank, leaf = rank_and_leaf(type_)
    return rank > 0 and is_scalar(leaf)


def split_of(array: Attribute) -> SplitType:
    return SplitType(element_of(array))


def array_of(split: Attribute) -> ArrayType:
    assert isinstance(split, SplitType)
    return ArrayType(split.element)


@irdl_op_definition
class JoinOp(IRDLOperation):
    """The array of `length` elements whose block on this rank is `block`, from `start` on."""

    name = "place.join"
    block = operand_def(ArrayType)
    start = operand_def(IndexType)
    length = operand_def(IndexType)
    result = result_def(SplitType)

    traits = traits_def(Pure())
    assembly_format = (
        "$block `at` $start `of` $length attr-dict `:` type($block) `->` type($result)"
    )

    def __init__(self, block: SSAValue, start: SSAValue, length: SSAValue):
        super().__init__(operands=[block, start, length], result_types=[split_of(block.type)])

    def verify_(self) -> None:
        require_types("the block", [self.block.type], [array_of(self.result.type)])


@irdl_op_definition
class BlockOp(IRDLOperation):
    """This rank's block, where it starts, and the length of the whole array."""

    name = "place.block"
    split = operand_def(SplitType)
    block = result_def(ArrayType)
    start = result_def(IndexType)
    length = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$split attr-dict `:` type($split) `->` type($block)"

    def __init__(self, split: SSAValue):
        super().__init__(operands=[split], result_types=[array_of(split.type), index, index])

    def verify_(self) -> None:
        require_types("the block", [self.block.type], [array_of(self.split.type)])


@irdl_op_definition
class FetchOp(Collective):
    """`count` elements from `start` on, all of which must exist. Each rank names its own.

    Only those outside its block are sent, and if there are none, nothing is copied.
    """

    name = "place.fetch"
    split = operand_def(SplitType)
    start = operand_def(IndexType)
    count = operand_def(IndexType)
    result = result_def(ArrayType)

    assembly_format = (
        "$split `[` $start `,` $count `]` attr-dict `:` type($split) `->` type($result)"
    )

    def __init__(self, split: SSAValue, start: SSAValue, count: SSAValue):
        super().__init__(operands=[split, start, count], result_types=[array_of(split.type)])

    def verify_(self) -> None:
        require_types("the result", self.result_types, [array_of(self.split.type)])


@irdl_op_definition
class GatherOp(Collective):
    """The whole array, on every rank."""

    name = "place.gather"
    split = operand_def(SplitType)
    result = result_def(ArrayType)

    assembly_format = "$split attr-dict `:` type($split) `->` type($result)"

    def __init__(self, split: SSAValue):
        super().__init__(operands=[split], result_types=[array_of(split.type)])

    def verify_(self) -> None:
        require_types("the result", self.result_types, [array_of(self.split.type)])


@irdl_op_definition
class TotalOp(Collective):
    """The sum of all ranks' arrays of integers, element by element. They are equally long."""

    name = "place.total"
    array = operand_def(ArrayType)
    result = result_def(ArrayType)

    assembly_format = "$array attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[array.type])

    def verify_(self) -> None:
        element = element_of(self.array.type)
        require(is_integer(element) and element != i1, "only integers can be added up")
        require_types("the result", self.result_types, [self.array.type])
