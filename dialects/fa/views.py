"""Making arrays from their elements, reading them, and viewing them otherwise."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, IndexType, StringAttr, i8
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect, Pure

from gpuopt.dialects.fa.core import ArrayType, element_of, elements_of, rank_and_leaf
from gpuopt.dialects.types import index
from gpuopt.dialects.verification import require, require_types


@irdl_op_definition
class LiteralOp(IRDLOperation):
    """The array of its operands."""

    name = "fa.literal"
    elements = var_operand_def()
    result = result_def(ArrayType)

    traits = traits_def(Pure())
    assembly_format = "`[` ($elements^ `:` type($elements))? `]` attr-dict `:` type($result)"

    def __init__(self, elements: Sequence[SSAValue], element_type: Attribute):
        super().__init__(operands=[elements], result_types=[ArrayType(element_type)])

    def verify_(self) -> None:
        element = self.result.type.element
        require(all(e.type == element for e in self.elements), f"each element must be {element}")


@irdl_op_definition
class StringOp(IRDLOperation):
    """The UTF-8 bytes of a constant."""

    name = "fa.string"
    content = prop_def(StringAttr)
    result = result_def(ArrayType(i8))

    traits = traits_def(Pure())
    assembly_format = "$content attr-dict"

    def __init__(self, content: str):
        super().__init__(result_types=[ArrayType(i8)], properties={"content": StringAttr(content)})


@irdl_op_definition
class LengthOp(IRDLOperation):
    """The number of elements."""

    name = "fa.length"
    array = operand_def(ArrayType)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$array attr-dict `:` type($array)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[index])


class _Rectangular(IRDLOperation):
    array = operand_def(ArrayType)
    at = opt_prop_def(FileLineColLoc)

    def verify_(self) -> None:
        require(rank_and_leaf(self.array.type)[0] >= 2, "the operand must be an array of arrays")


@irdl_op_definition
class WidthOp(_Rectangular):
    """The length that all rows share, or 0 if there are none. Faults `at` a ragged array."""

    name = "fa.width"
    result = result_def(IndexType)

    assembly_format = "$array (`at` $at^)? attr-dict `:` type($array)"

    def __init__(self, array: SSAValue, at: FileLineColLoc | None = None):
        super().__init__(operands=[array], result_types=[index], properties={"at": at})


@irdl_op_definition
class TransposeOp(_Rectangular):
    """Swaps the outer two dimensions. Faults `at` a ragged array."""

    name = "fa.transpose"
    result = result_def(ArrayType)

    assembly_format = "$array (`at` $at^)? attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, at: FileLineColLoc | None = None):
        super().__init__(operands=[array], result_types=[array.type], properties={"at": at})

    def verify_(self) -> None:
        super().verify_()
        require_types("the result", self.result_types, [self.array.type])


@irdl_op_definition
class ExtractOp(IRDLOperation):
    """One element. The index must be in range: `check.that` sees to it where that is in doubt."""

    name = "fa.extract"
    array = operand_def(ArrayType)
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(NoMemoryEffect())
    assembly_format = "$array `[` $index `]` attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, index: SSAValue):
        super().__init__(operands=[array, index], result_types=[element_of(array.type)])

    def verify_(self) -> None:
        require_types("the result", self.result_types, elements_of([self.array]))


class _View(IRDLOperation):
    traits = traits_def(Pure())

    def verify_(self) -> None:
        arrays = [t for t in self.operand_types if isinstance(t, ArrayType)]
        require_types("the arrays", arrays, [self.results[0].type] * len(arrays))


@irdl_op_definition
class SliceOp(_View):
    """`length` elements from `start` on, all of which must exist."""

    name = "fa.slice"
    array = operand_def(ArrayType)
    start = operand_def(IndexType)
    length = operand_def(IndexType)
    result = result_def(ArrayType)

    assembly_format = (
        "$array `[` $start `,` $length `]` attr-dict `:` type($array) `->` type($result)"
    )

    def __init__(self, array: SSAValue, start: SSAValue, length: SSAValue):
        super().__init__(operands=[array, start, length], result_types=[array.type])


@irdl_op_definition
class ReverseOp(_View):
    """The elements from last to first."""

    name = "fa.reverse"
    array = operand_def(ArrayType)
    result = result_def(ArrayType)

    assembly_format = "$array attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[array.type])


@irdl_op_definition
class ConcatOp(_View):
    """The elements of one or more arrays, one array after another."""

    name = "fa.concat"
    arrays = var_operand_def(ArrayType)
    result = result_def(ArrayType)

    assembly_format = "$arrays attr-dict `:` functional-type($arrays, $result)"

    def __init__(self, *arrays: SSAValue):
        super().__init__(operands=[arrays], result_types=[arrays[0].type])

    def verify_(self) -> None:
        require(self.arrays, "there must be at least one array")
        super().verify_()
