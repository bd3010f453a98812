"""`simd`: moving and combining a few neighbouring elements at once, within one thread."""

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, MemRefType, StringAttr, i1, i64
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from gpuopt.dialects.place import element_of
from gpuopt.dialects.types import index, is_float
from gpuopt.dialects.verification import require, require_types

LANES = 8
"""How many elements `compress` and `scan` take."""

_INTEGER_OPERATORS = ("addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui")
_FLOAT_OPERATORS = ("addf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf")


class _Transfer(IRDLOperation):
    source = operand_def(MemRefType)
    source_index = operand_def(IndexType)
    target = operand_def(MemRefType)
    target_index = operand_def(IndexType)

    def verify_(self) -> None:
        require_types("the target's element", [element_of(self.target)], [element_of(self.source)])


_PLACES = "$source `[` $source_index `]` `to` $target `[` $target_index `]` "
_TYPES = "attr-dict `:` type($source) `,` type($target)"


def _require_power_of_two(lanes: IntegerAttr[I64]) -> None:
    count = lanes.value.data
    require(count > 0 and count & (count - 1) == 0, "the lanes must number a power of two")


@irdl_op_definition
class IsAlignedOp(IRDLOperation):
    """Whether the element's address is a multiple of the size of `lanes` elements."""

    name = "simd.is_aligned"
    source = operand_def(MemRefType)
    index = operand_def(IndexType)
    lanes = prop_def(IntegerAttr[I64])
    result = result_def(i1)

    traits = traits_def(Pure())
    assembly_format = "$lanes `,` $source `[` $index `]` attr-dict `:` type($source)"

    def __init__(self, lanes: int, source: SSAValue, index: SSAValue):
        super().__init__(
            operands=[source, index],
            result_types=[i1],
            properties={"lanes": IntegerAttr(lanes, i64)},
        )

    def verify_(self) -> None:
        _require_power_of_two(self.lanes)


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """A hint that the element will soon be read. It need not exist."""

    name = "simd.prefetch"
    source = operand_def(MemRefType)
    index = operand_def(IndexType)

    assembly_format = "$source `[` $index `]` attr-dict `:` type($source)"

    def __init__(self, source: SSAValue, index: SSAValue):
        super().__init__(operands=[source, index])


@irdl_op_definition
class CopyOp(_Transfer):
    """Copies `lanes` elements as one vector. `is_aligned` must hold at both ends."""

    name = "simd.copy"
    lanes = prop_def(IntegerAttr[I64])

    assembly_format = "$lanes `,` " + _PLACES + _TYPES

    def __init__(self, lanes: int, *places: SSAValue):
        super().__init__(operands=places, properties={"lanes": IntegerAttr(lanes, i64)})

    def verify_(self) -> None:
        super().verify_()
        _require_power_of_two(self.lanes)


@irdl_op_definition
class StreamOp(_Transfer):
    """Copies `count` elements on the host, past the caches if `bypass` holds."""

    name = "simd.stream"
    count = operand_def(IndexType)
    bypass = operand_def(i1)

    assembly_format = "$count `,` " + _PLACES + "`bypass` $bypass " + _TYPES

    def __init__(self, count: SSAValue, bypass: SSAValue, *places: SSAValue):
        super().__init__(operands=[count, bypass, *places])


@irdl_op_definition
class CompressOp(_Transfer):
    """Of 8 elements, copies those whose flag is set to the start of 8 others, and counts them.

    The flags lie at `source_index` in `keep`. The rest of the 8 target elements are overwritten.
    """

    name = "simd.compress"
    keep = operand_def(MemRefType)
    count = result_def(IndexType)

    assembly_format = _PLACES + "`keep` $keep " + _TYPES + " `,` type($keep)"

    def __init__(self, keep: SSAValue, *places: SSAValue):
        super().__init__(operands=[keep, *places], result_types=[index])

    def verify_(self) -> None:
        super().verify_()
        require_types("a flag", [element_of(self.keep)], [i1])


@irdl_op_definition
class ScanOp(_Transfer):
    """Stores the inclusive prefixes of `carry` and `vectors` times 8 elements; returns the last.

    `operator` names an associative, commutative `arith` op, whose unit is `neutral`.
    """

    name = "simd.scan"
    vectors = operand_def(IndexType)
    carry = operand_def()
    neutral = operand_def()
    operator = prop_def(StringAttr)
    result = result_def()

    assembly_format = (
        "$vectors `,` $operator `(` $carry `,` $neutral `)` "
        + _PLACES
        + _TYPES
        + " `,` type($carry) `,` "
        "type($neutral) `->` type($result)"
    )

    def __init__(
        self,
        vectors: SSAValue,
        operator: str,
        carry: SSAValue,
        neutral: SSAValue,
        *places: SSAValue,
    ):
        super().__init__(
            operands=[vectors, carry, neutral, *places],
            result_types=[carry.type],
            properties={"operator": StringAttr(operator)},
        )

    def verify_(self) -> None:
        super().verify_()
        scalars = [self.carry.type, self.neutral.type, self.result.type]
        require_types("carry, neutral and result", scalars, [element_of(self.source)] * 3)
        known = _FLOAT_OPERATORS if is_float(self.result.type) else _INTEGER_OPERATORS
        require(
            self.operator.data in (f"arith.{name}" for name in known),
            f"'{self.operator.data}' is not an associative operator on {self.result.type}",
        )


SIMD = Dialect("simd", [IsAlignedOp, PrefetchOp, CopyOp, StreamOp, CompressOp, ScanOp], [])
