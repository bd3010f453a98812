"""What the ranks of a distributed program do together, on scalars and buffers.

Every rank runs the same program, and comes to the same collectives in the same order. If one has
faulted instead, the others stop at their next. A program that is run alone is the only rank.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from gpuopt.dialects.place.buffers import BufferType, element_of
from gpuopt.dialects.types import i1, index, is_integer, is_scalar
from gpuopt.dialects.verification import require, require_types


@irdl_op_definition
class RankOp(IRDLOperation):
    """The number of this rank, counting from 0, and how many there are."""

    name = "place.rank"
    number = result_def(IndexType)
    count = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[index, index])


class Collective(IRDLOperation):
    """An op that waits for all ranks."""


@irdl_op_definition
class ExchangeOp(Collective):
    """For each scalar, a new buffer that holds every rank's. With none, it only waits."""

    name = "place.exchange"
    values = var_operand_def()
    buffers = var_result_def(BufferType)

    assembly_format = "`(` ($values^ `:` type($values))? `)` (`->` type($buffers)^)? attr-dict"

    def __init__(self, values: Sequence[SSAValue]):
        super().__init__(operands=[values], result_types=[[BufferType(v.type) for v in values]])

    def verify_(self) -> None:
        require(all(map(is_scalar, self.values.types)), "only scalars can be exchanged")
        require_types("the results", self.result_types, map(BufferType, self.values.types))


@irdl_op_definition
class CollectOp(Collective):
    """A new buffer with ranges of a sequence that the ranks hold between them, one after another.

    This rank holds `count` elements from `start` on, which lie at `offset` in its buffer. Each of
    the two ranges that it wants is a start and a length. Only what is sent leaves the device.
    """

    name = "place.collect"
    buffer = operand_def(BufferType)
    offset = operand_def(IndexType)
    start = operand_def(IndexType)
    count = operand_def(IndexType)
    wanted = var_operand_def(IndexType)
    result = result_def(BufferType)

    assembly_format = (
        "$buffer `[` $offset `]` `holds` `[` $start `,` $count `]` `wants` `[` $wanted `]` "
        "attr-dict `:` type($buffer) `->` type($result)"
    )

    def __init__(
        self,
        buffer: SSAValue,
        offset: SSAValue,
        start: SSAValue,
        count: SSAValue,
        wanted: Sequence[SSAValue],
    ):
        super().__init__(
            operands=[buffer, offset, start, count, wanted], result_types=[buffer.type]
        )

    def verify_(self) -> None:
        require(is_scalar(element_of(self.buffer)), "only scalars can be collected")
        require(len(self.wanted) == 4, "it wants two ranges, each a start and a length")
        require_types("the result", self.result_types, [self.buffer.type])


@irdl_op_definition
class AddUpOp(Collective):
    """Replaces each of the first `count` integers by its sum over all ranks."""

    name = "place.add_up"
    memory = operand_def(MemRefType)
    count = operand_def(IndexType)

    assembly_format = "$memory `,` $count attr-dict `:` type($memory)"

    def __init__(self, memory: SSAValue, count: SSAValue):
        super().__init__(operands=[memory, count])

    def verify_(self) -> None:
        element = element_of(self.memory)
        require(is_integer(element) and element != i1, "only integers can be added up")
