"""The ops over whole arrays that front ends write."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, IndexType, UnitAttr, i1
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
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
from xdsl.traits import Pure, RecursiveMemoryEffect

from gpuopt.dialects.fa.core import (
    FLAGS_FORMAT,
    ArrayType,
    YieldOp,
    arrays_of,
    elements_of,
    flag_properties,
)
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import is_integer
from gpuopt.dialects.verification import require, require_region, require_types


class Primitive(IRDLOperation):
    """An op that applies its region to the elements of its inputs."""

    inputs = var_operand_def(ArrayType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        require(self.inputs, "there must be at least one input")


@irdl_op_definition
class MapOp(Primitive):
    """Applies the body to one element of each input, giving one array for each yielded value."""

    name = "fa.map"
    outputs = var_result_def(ArrayType)

    assembly_format = "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"

    def __init__(self, inputs: Sequence[SSAValue], body: Region):
        outputs = arrays_of(yielded(body))
        super().__init__(operands=[inputs], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        super().verify_()
        require_region(
            "body", self.body, elements_of(self.inputs), YieldOp, elements_of(self.outputs)
        )


@irdl_op_definition
class FilterOp(Primitive):
    """The elements for which the body yields true, in their order."""

    name = "fa.filter"
    outputs = var_result_def(ArrayType)

    assembly_format = "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"

    def __init__(self, inputs: Sequence[SSAValue], body: Region):
        outputs = [array.type for array in inputs]
        super().__init__(operands=[inputs], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        super().verify_()
        require_types("the results", self.result_types, self.inputs.types)
        require_region("body", self.body, elements_of(self.inputs), YieldOp, [i1])


class Fold(Primitive):
    """A primitive whose body takes the accumulators, then the elements, from left to right.

    It may regroup its operands if `associative`, and reorder them if `commutative` as well.
    """

    associative = opt_prop_def(UnitAttr)
    commutative = opt_prop_def(UnitAttr)

    def verify_operator(self, accumulators: Sequence[Attribute]) -> None:
        super().verify_()
        elements = elements_of(self.inputs)
        require_region("body", self.body, [*accumulators, *elements], YieldOp, accumulators)
        if self.associative:
            require_types("the elements of an associative fold", elements, accumulators)


@irdl_op_definition
class ReduceOp(Fold):
    """Folds from the left. With no `init` it starts from the first element, or faults `at` none."""

    name = "fa.reduce"
    # IRDL numbers a subclass's operands and regions before its base's, unless it repeats them.
    inputs = var_operand_def(ArrayType)
    init = var_operand_def()
    at = opt_prop_def(FileLineColLoc)
    outputs = var_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        FLAGS_FORMAT + "$inputs (`init` `(` $init^ `:` type($init) `)`)? (`at` $at^)? attr-dict "
        "`:` functional-type($inputs, $outputs) $body"
    )

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        init: Sequence[SSAValue],
        body: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
        at: FileLineColLoc | None = None,
    ):
        super().__init__(
            operands=[inputs, init],
            regions=[body],
            result_types=[[value.type for value in yielded(body)]],
            properties={
                **flag_properties(associative=associative, commutative=commutative),
                "at": at,
            },
        )

    def verify_(self) -> None:
        require_types("the results", self.result_types, self.init.types or elements_of(self.inputs))
        self.verify_operator(self.result_types)


@irdl_op_definition
class ScanOp(Fold):
    """The left fold of every non-empty prefix."""

    name = "fa.scan"
    outputs = var_result_def(ArrayType)

    assembly_format = (
        FLAGS_FORMAT + "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"
    )

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        body: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[inputs],
            regions=[body],
            result_types=[[array.type for array in inputs]],
            properties=flag_properties(associative=associative, commutative=commutative),
        )

    def verify_(self) -> None:
        require_types("the results", self.result_types, self.inputs.types)
        self.verify_operator(elements_of(self.inputs))


@irdl_op_definition
class HistogramOp(IRDLOperation):
    """How often each of 0 to `bins` - 1 occurs among the keys. `bins` must not be negative."""

    name = "fa.histogram"
    bins = operand_def(IndexType)
    keys = operand_def(ArrayType)
    result = result_def(ArrayType)

    traits = traits_def(Pure())
    assembly_format = "$bins `,` $keys attr-dict `:` type($keys) `->` type($result)"

    def __init__(self, bins: SSAValue, keys: SSAValue, count_type: Attribute):
        super().__init__(operands=[bins, keys], result_types=[ArrayType(count_type)])

    def verify_(self) -> None:
        elements = elements_of([self.keys, self.result])
        require(all(map(is_integer, elements)), "keys and counts must be integers")
