"""Loops over an index with one consumer, in which fusion restates the primitives."""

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
from xdsl.traits import RecursiveMemoryEffect

from gpuopt.dialects.fa.core import (
    FLAGS_FORMAT,
    ArrayType,
    YieldIfOp,
    YieldOp,
    arrays_of,
    elements_of,
    flag_properties,
)
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import index, is_integer
from gpuopt.dialects.verification import require, require_region, require_types


class Traversal(IRDLOperation):
    """An op that consumes what its body yields for the indices 0 to `length` - 1.

    `length` must not be negative.
    """

    length = operand_def(IndexType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    def verify_body(self, elements: Sequence[Attribute]) -> None:
        require_region("body", self.body, [index], (YieldOp, YieldIfOp), elements)


@irdl_op_definition
class GenerateOp(Traversal):
    """One array for each value that the body yields."""

    name = "fa.generate"
    outputs = var_result_def(ArrayType)

    assembly_format = "$length (`->` type($outputs)^)? attr-dict-with-keyword $body"

    def __init__(self, length: SSAValue, body: Region):
        outputs = arrays_of(yielded(body))
        super().__init__(operands=[length], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        self.verify_body(elements_of(self.outputs))


class FoldTraversal(Traversal):
    """A traversal that folds from the left with `combine`, starting at `init`.

    `associative` also promises that `init` is neutral, so that any part can start from it.
    """

    length = operand_def(IndexType)
    init = var_operand_def()
    body = region_def("single_block")
    combine = region_def("single_block")
    associative = opt_prop_def(UnitAttr)
    commutative = opt_prop_def(UnitAttr)
    outputs = var_result_def()

    assembly_format = (
        FLAGS_FORMAT + "$length `init` `(` $init `:` type($init) `)` attr-dict `->` type($outputs) "
        "$body `combine` $combine"
    )

    def __init__(
        self,
        length: SSAValue,
        init: Sequence[SSAValue],
        body: Region,
        combine: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[length, init],
            regions=[body, combine],
            result_types=[self.output_types(init)],
            properties=flag_properties(associative=associative, commutative=commutative),
        )

    @staticmethod
    def output_types(init: Sequence[SSAValue]) -> list[Attribute]:
        return [value.type for value in init]

    def verify_(self) -> None:
        require(self.init, "there must be at least one accumulator")
        require_types("the results", self.result_types, self.output_types(self.init))
        accumulators = self.init.types
        elements = self.combine.block.arg_types[len(accumulators) :]
        require_region("combiner", self.combine, [*accumulators, *elements], YieldOp, accumulators)
        self.verify_body(accumulators if self.associative else elements)
        self.verify_body(elements)


@irdl_op_definition
class GenerateReduceOp(FoldTraversal):
    """The fold of all that the body yields."""

    name = "fa.generate_reduce"


@irdl_op_definition
class GenerateScanOp(FoldTraversal):
    """The accumulators after each element that the body yields."""

    name = "fa.generate_scan"

    output_types = staticmethod(arrays_of)  # type: ignore[assignment]


@irdl_op_definition
class GenerateHistogramOp(Traversal):
    """How often the body yields each of 0 to `bins` - 1."""

    name = "fa.generate_histogram"
    length = operand_def(IndexType)
    bins = operand_def(IndexType)
    result = result_def(ArrayType)

    assembly_format = "$length `bins` $bins attr-dict `->` type($result) $body"

    def __init__(self, length: SSAValue, bins: SSAValue, body: Region, count_type: Attribute):
        super().__init__(
            operands=[length, bins], regions=[body], result_types=[ArrayType(count_type)]
        )

    def verify_(self) -> None:
        require(is_integer(self.result.type.element), "counts must be integers")
        self.verify_body([index])
