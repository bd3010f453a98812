"""Choosing between the host and the device as the program runs."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, UnitAttr, i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    result_def,
    var_operand_def,
)

from gpuopt.dialects.place.buffers import BufferType
from gpuopt.dialects.verification import require

_BUFFERS = "`(` ($buffers^ `:` type($buffers))? `)` attr-dict"


@irdl_op_definition
class OffloadOp(IRDLOperation):
    """Whether a loop over these buffers should now run on the device.

    A buffer moves whole, so it may not while another task runs; with `wait`, those end first. A
    `cost` is the loop's iterations and the ops in each. With one, the device must also be worth it.
    """

    name = "place.offload"
    cost = var_operand_def(IndexType)
    buffers = var_operand_def(BufferType)
    wait = opt_prop_def(UnitAttr)
    result = result_def(i1)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = "(`wait` $wait^)? (`cost` $cost^)? " + _BUFFERS

    def __init__(self, cost: Sequence[SSAValue], buffers: Sequence[SSAValue], *, wait: bool):
        super().__init__(
            operands=[cost, buffers],
            result_types=[i1],
            properties={"wait": UnitAttr() if wait else None},
        )

    def verify_(self) -> None:
        require(len(self.cost) in (0, 2), "a cost is two numbers")


@irdl_op_definition
class ReturnPinnedOp(IRDLOperation):
    """Makes the host's copy the only one, of each of these buffers that has been pinned."""

    name = "place.return_pinned"
    buffers = var_operand_def(BufferType)

    assembly_format = _BUFFERS

    def __init__(self, buffers: Sequence[SSAValue]):
        super().__init__(operands=[buffers])
