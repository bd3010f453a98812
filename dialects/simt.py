"""`simt`: how the threads of a kernel talk to each other, where xDSL's `gpu` dialect is silent.

A warp is 32 threads with consecutive numbers. All of them must reach a warp op together.
"""

from enum import auto
from typing import ClassVar

from xdsl.dialects import gpu
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerType, MemRefType, i1, i32
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Dialect, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import HasParent, Pure
from xdsl.utils.str_enum import StrEnum

from gpuopt.dialects.par import ForOp
from gpuopt.dialects.place import WORKGROUP_SPACE, element_of
from gpuopt.dialects.types import bit_width, index, is_scalar
from gpuopt.dialects.verification import require, require_types

WARP = 32


class Shuffle(StrEnum):
    UP = auto()
    """From the lane `operand` below, or from this one if there is none."""
    DOWN = auto()
    """From the lane `operand` above, or from this one if there is none."""
    LANE = auto()
    """From lane `operand`."""


@irdl_attr_definition
class ShuffleAttr(EnumAttribute[Shuffle], SpacedOpaqueSyntaxAttribute):
    """Which lane a `simt.shuffle` takes its value from."""

    name = "simt.shuffle"


@irdl_op_definition
class ShuffleOp(IRDLOperation):
    """The value that another lane of the warp passed."""

    name = "simt.shuffle"
    mode = prop_def(ShuffleAttr)
    value = operand_def()
    operand = operand_def(i32)
    result = result_def()

    assembly_format = "$mode $value `,` $operand attr-dict `:` type($value) `->` type($result)"

    def __init__(self, mode: Shuffle, value: SSAValue, operand: SSAValue):
        super().__init__(
            operands=[value, operand],
            result_types=[value.type],
            properties={"mode": ShuffleAttr(mode)},
        )

    def verify_(self) -> None:
        require(is_scalar(self.value.type), "only scalars can be shuffled")
        require_types("the result", self.result_types, [self.value.type])


@irdl_op_definition
class BallotOp(IRDLOperation):
    """A mask of the lanes of the warp in which the condition holds."""

    name = "simt.ballot"
    condition = operand_def(i1)
    result = result_def(i32)

    assembly_format = "$condition attr-dict"

    def __init__(self, condition: SSAValue):
        super().__init__(operands=[condition], result_types=[i32])


@irdl_op_definition
class SyncWarpOp(IRDLOperation):
    """A barrier for the warp, after which its lanes see each other's writes."""

    name = "simt.sync_warp"

    assembly_format = "attr-dict"


@irdl_op_definition
class AwaitPreviousOp(IRDLOperation):
    """Waits until the kernel that was launched before this one has ended.

    If `early` holds, and is the same for the whole launch, this kernel may start once all threads
    of that one have passed this op. What comes before it must then not mind what that one does.
    """

    name = "simt.await_previous"
    early = operand_def(i1)

    assembly_format = "$early attr-dict"

    def __init__(self, early: SSAValue):
        super().__init__(operands=[early])


@irdl_op_definition
class FenceOp(IRDLOperation):
    """Orders this thread's earlier accesses before its later ones, for the whole device."""

    name = "simt.fence"

    assembly_format = "attr-dict"


@irdl_op_definition
class LoadOp(IRDLOperation):
    """An indivisible load that sees what other work-groups have stored."""

    name = "simt.load"
    source = operand_def(MemRefType)
    index = operand_def(IndexType)
    result = result_def()

    assembly_format = "$source `[` $index `]` attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: SSAValue, index: SSAValue):
        super().__init__(operands=[source, index], result_types=[element_of(source)])

    def verify_(self) -> None:
        require_types("the result", self.result_types, [element_of(self.source)])


@irdl_op_definition
class StoreOp(IRDLOperation):
    """An indivisible store that other work-groups will see."""

    name = "simt.store"
    value = operand_def()
    target = operand_def(MemRefType)
    index = operand_def(IndexType)

    assembly_format = (
        "$value `,` $target `[` $index `]` attr-dict `:` type($value) `,` type($target)"
    )

    def __init__(self, value: SSAValue, target: SSAValue, index: SSAValue):
        super().__init__(operands=[value, target, index])

    def verify_(self) -> None:
        require_types("the value", [self.value.type], [element_of(self.target)])


@irdl_op_definition
class CompareSwapOp(IRDLOperation):
    """Indivisibly gives an element new bits if it has the expected ones, and returns the old."""

    name = "simt.compare_swap"
    memory = operand_def(MemRefType)
    index = operand_def(IndexType)
    expected = operand_def()
    new = operand_def()
    old = result_def()

    assembly_format = (
        "$memory `[` $index `]` `,` $expected `,` $new attr-dict `:` type($memory) `,` "
        "type($expected) `,` type($new) `->` type($old)"
    )

    def __init__(self, memory: SSAValue, index: SSAValue, expected: SSAValue, new: SSAValue):
        super().__init__(operands=[memory, index, expected, new], result_types=[new.type])

    def verify_(self) -> None:
        require(is_scalar(element_of(self.memory)), "only scalars can be swapped")
        bits = IntegerType(bit_width(element_of(self.memory)))
        require_types("the bits", [self.expected.type, self.new.type, self.old.type], [bits] * 3)


@irdl_op_definition
class SharedOp(IRDLOperation):
    """The shared memory that the launch asked for, from a multiple of `ALIGNMENT` bytes on.

    No two of a kernel's arrays may be used where they overlap.
    """

    name = "simt.shared"
    offset = operand_def(IndexType)
    result = result_def(MemRefType)

    ALIGNMENT: ClassVar = 32

    traits = traits_def(HasParent(gpu.FuncOp))
    assembly_format = "$offset attr-dict `:` type($result)"

    def __init__(self, offset: SSAValue, type_: Attribute):
        super().__init__(operands=[offset], result_types=[type_])

    def verify_(self) -> None:
        require(is_scalar(element := element_of(self.result)), "shared memory holds scalars")
        expected = MemRefType(element, [DYNAMIC_INDEX], memory_space=WORKGROUP_SPACE)
        require_types("the result", self.result_types, [expected])


@irdl_op_definition
class TeamOp(IRDLOperation):
    """First in a `par.for`, it asks that about `size` threads share each iteration's inner loops.

    It changes no result, except by regrouping reductions and scans.
    """

    name = "simt.team"
    size = operand_def(IndexType)

    traits = traits_def(HasParent(ForOp))
    assembly_format = "$size attr-dict"

    def __init__(self, size: SSAValue):
        super().__init__(operands=[size])


@irdl_op_definition
class ComputeUnitsOp(IRDLOperation):
    """On the host: how many multiprocessors the device has."""

    name = "simt.compute_units"
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[index])


SIMT = Dialect(
    "simt",
    [
        ShuffleOp,
        BallotOp,
        SyncWarpOp,
        AwaitPreviousOp,
        FenceOp,
        LoadOp,
        StoreOp,
        CompareSwapOp,
        SharedOp,
        TeamOp,
        ComputeUnitsOp,
    ],
    [ShuffleAttr],
)
