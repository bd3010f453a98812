"""Ops that give a changed array, and the loop of such changes."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, UnitAttr
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect

from gpuopt.dialects.fa.core import ArrayType, YieldOp, arrays_of, elements_of, rank_and_leaf
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import index
from gpuopt.dialects.verification import require, require_region, require_types


def _nested(leaf: SSAValue, rank: int) -> Attribute:
    return ArrayType(_nested(leaf, rank - 1)) if rank else leaf.type


class Change(IRDLOperation):
    """An op that gives an array much like `array`, and may reuse its memory."""

    array = operand_def(ArrayType)
    result = result_def(ArrayType)

    traits = traits_def(NoMemoryEffect())

    def verify_(self) -> None:
        require_types("the result", self.result_types, [self.array.type])


@irdl_op_definition
class UpdateOp(Change):
    """The array with one element replaced. Each index after the first leads one level inwards.

    The indices must be in range. `fits` promises that `fa.reserve` has made room for a new row.
    """

    name = "fa.update"
    array = operand_def(ArrayType)
    indices = var_operand_def(IndexType)
    element = operand_def()
    fits = opt_prop_def(UnitAttr)

    assembly_format = (
        "(`fits` $fits^)? $array `[` $indices `]` `=` $element attr-dict `:` "
        "type($array) `,` type($element) `->` type($result)"
    )

    def __init__(self, array: SSAValue, indices: Sequence[SSAValue], element: SSAValue):
        super().__init__(operands=[array, indices, element], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require(self.indices, "there must be at least one index")
        require_types("the array", [self.array.type], [_nested(self.element, len(self.indices))])
        is_row = len(self.indices) == 1 and rank_and_leaf(self.array.type)[0] == 2
        require(is_row or not self.fits, "only a row of scalars can be said to fit")


@irdl_op_definition
class AppendOp(Change):
    """The array with one more element at its end, or at the end of the row that the indices name.

    The indices must be in range.
    """

    name = "fa.append"
    array = operand_def(ArrayType)
    indices = var_operand_def(IndexType)
    element = operand_def()

    assembly_format = (
        "$array (`[` $indices^ `]`)? `,` $element attr-dict `:` "
        "`(` type($array) `,` type($element) `)` `->` type($result)"
    )

    def __init__(self, array: SSAValue, element: SSAValue, indices: Sequence[SSAValue] = ()):
        super().__init__(operands=[array, indices, element], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        expected = _nested(self.element, len(self.indices) + 1)
        require_types("the array", [self.array.type], [expected])


@irdl_op_definition
class ExtendOp(Change):
    """The array with the elements of another at its end. `extend-in-place` makes these."""

    name = "fa.extend"
    array = operand_def(ArrayType)
    more = operand_def(ArrayType)

    assembly_format = "$array `,` $more attr-dict `:` functional-type(operands, results)"

    def __init__(self, array: SSAValue, more: SSAValue):
        super().__init__(operands=[array, more], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require_types("the second array", [self.more.type], [self.array.type])


@irdl_op_definition
class ReserveOp(Change):
    """The same rows of scalars, each with room for `room` of them. `own-arrays` places these."""

    name = "fa.reserve"
    array = operand_def(ArrayType)
    room = operand_def(IndexType)

    assembly_format = "$array `,` $room attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, room: SSAValue):
        super().__init__(operands=[array, room], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require(rank_and_leaf(self.array.type)[0] == 2, "the array must hold rows of scalars")


@irdl_op_definition
class OwnOp(Change):
    """The same elements, in memory that no other array shares. `own-arrays` places these."""

    name = "fa.own"

    assembly_format = "$array attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[array.type])


@irdl_op_definition
class ForAllOp(IRDLOperation):
    """A loop over 0 to `length` - 1, in which no iteration touches an element that another updates.

    The body takes the index and the carried values. It yields an element for each array that the
    loop generates, and then the carried values. The results are those arrays, and then the last
    carried values. The loop always runs, and in parallel if it only updates elements in place.
    """

    name = "fa.forall"
    length = operand_def(IndexType)
    carried = var_operand_def()
    body = region_def("single_block")
    outputs = var_result_def()

    assembly_format = (
        "$length (`carrying` `(` $carried^ `:` type($carried) `)`)? (`->` type($outputs)^)? "
        "attr-dict-with-keyword $body"
    )

    def __init__(self, length: SSAValue, carried: Sequence[SSAValue], body: Region):
        elements = yielded(body)[: len(yielded(body)) - len(carried)]
        outputs = [*arrays_of(elements), *(value.type for value in carried)]
        super().__init__(operands=[length, carried], regions=[body], result_types=[outputs])

    @property
    def generated(self) -> Sequence[SSAValue]:
        return self.outputs[: len(self.outputs) - len(self.carried)]

    def verify_(self) -> None:
        carried = self.carried.types
        require_types("the last results", self.result_types[len(self.generated) :], carried)
        arrays = all(isinstance(value.type, ArrayType) for value in self.generated)
        require(arrays, "the first results must be arrays")
        yields = [*elements_of(self.generated), *carried]
        require_region("body", self.body, [index, *carried], YieldOp, yields)
