"""Work-groups: items that share local memory, and wait for each other at barriers.

Between two barriers, no item may touch what another one of its group writes. Items of different
groups never may. Atomic updates are the exception to both rules.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, i1
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import HasAncestor, HasParent

from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.par.loops import SPACE, Placed, YieldOp
from gpuopt.dialects.place import WORKGROUP_SPACE, element_of
from gpuopt.dialects.types import index, is_scalar
from gpuopt.dialects.verification import require, require_region, require_types

MOST_DIMENSIONS = 3


@irdl_op_definition
class GroupsOp(Placed):
    """Runs the body for each item of `counts` groups, which have `sizes` items.

    The body is given the group's number in each dimension, and then the item's within its group.
    Neighbours in the first dimension run closest together. No size is below 1. If any count is,
    nothing runs.
    """

    name = "par.groups"
    counts = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)

    irdl_options = (SameVariadicOperandSize(),)
    assembly_format = (
        "`(` $counts `)` `of` `(` $sizes `)` " + SPACE + "attr-dict-with-keyword $body"
    )

    def __init__(self, counts: Sequence[SSAValue], sizes: Sequence[SSAValue], body: Region):
        super().__init__(operands=[counts, sizes], regions=[body])

    @property
    def group_ids(self) -> Sequence[SSAValue]:
        return self.body.block.args[: len(self.counts)]

    @property
    def item_ids(self) -> Sequence[SSAValue]:
        return self.body.block.args[len(self.counts) :]

    def verify_(self) -> None:
        require(1 <= len(self.counts) <= MOST_DIMENSIONS, "groups have one to three dimensions")
        require_region("body", self.body, [index] * len(self.operands), YieldOp, [])


@irdl_op_definition
class LocalOp(IRDLOperation):
    """An array that the items of a group share, and that holds anything at first.

    Its length is a constant, or comes from outside the groups.
    """

    name = "par.local"
    length = operand_def(IndexType)
    result = result_def(MemRefType)

    traits = traits_def(HasParent(GroupsOp))
    assembly_format = "$length attr-dict `:` type($result)"

    def __init__(self, length: SSAValue, element: Attribute):
        super().__init__(operands=[length], result_types=[_local_array(element)])

    def verify_(self) -> None:
        require(is_scalar(element := element_of(self.result)), "a local array holds scalars")
        require_types("the result", self.result_types, [_local_array(element)])
        owner = self.length.owner
        is_inside = (owner if isinstance(owner, Block) else owner.parent) is self.parent
        is_known = not is_inside or constant_of(self.length) is not None
        require(is_known, "the length of a local array must come from outside the groups")


def _local_array(element: Attribute) -> Attribute:
    return MemRefType(element, [DYNAMIC_INDEX], memory_space=WORKGROUP_SPACE)


@irdl_op_definition
class BarrierOp(IRDLOperation):
    """Waits for the items of the group that have not ended, and then sees all that they wrote.

    They must all come to this very op, in the same turn of each loop around it.
    """

    name = "par.barrier"

    traits = traits_def(HasAncestor(GroupsOp))
    assembly_format = "attr-dict"


@irdl_op_definition
class AnyOp(IRDLOperation):
    """A barrier that also says whether the condition holds in any item that comes to it.

    The threads of a kernel may use it too.
    """

    name = "par.any"
    condition = operand_def(i1)
    result = result_def(i1)

    assembly_format = "$condition attr-dict"

    def __init__(self, condition: SSAValue):
        super().__init__(operands=[condition], result_types=[i1])


@irdl_op_definition
class GroupReduceOp(IRDLOperation):
    """Combines `start`, in order, with what the body yields for the indices 0 to `length` - 1.

    It is a barrier before the body first runs and after it last has, and each item gets the result.
    The regions only read, and any item may run them for the others. A negative length counts as 0.
    """

    name = "par.group_reduce"
    length = operand_def(IndexType)
    start = var_operand_def()
    body = region_def("single_block")
    combine = region_def("single_block")
    outputs = var_result_def()

    traits = traits_def(HasAncestor(GroupsOp))
    assembly_format = (
        "$length `start` `(` $start `:` type($start) `)` attr-dict `->` type($outputs) "
        "$body `combine` $combine"
    )

    def __init__(self, length: SSAValue, start: Sequence[SSAValue], body: Region, combine: Region):
        types = [value.type for value in start]
        super().__init__(operands=[length, start], regions=[body, combine], result_types=[types])

    def verify_(self) -> None:
        types = self.start.types
        require(types and all(map(is_scalar, types)), "the start must be scalars")
        require_types("the results", self.result_types, types)
        require_region("body", self.body, [index], YieldOp, types)
        require_region("combiner", self.combine, [*types, *types], YieldOp, types)
        inside = (op for region in self.regions for op in region.walk())
        require(not any(isinstance(op, BARRIERS) for op in inside), "it may hold no barrier")


BARRIERS = (BarrierOp, AnyOp, GroupReduceOp)
