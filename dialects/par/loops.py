"""Loops that may run in parallel.

No iteration may touch what another one writes, except under a lock or by an `update`.
A loop whose length is negative runs nothing, like one of length 0.
A loop has no `space` until the `place` pass gives it one. Loops that still have none run in order.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, IndexType, MemRefType, UnitAttr, i32
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import HasAncestor, Pure, RecursiveMemoryEffect

from gpuopt.dialects.place import Space, SpaceAttr, element_of
from gpuopt.dialects.terminators import AbstractYield, AbstractYieldIf
from gpuopt.dialects.types import index, is_integer, is_scalar
from gpuopt.dialects.verification import require, require_region, require_types

SPACE = "(`on` $space^)? "

DECLARED_PARALLEL = "par.declared_parallel"
"""Marks an `scf.for` that was written as a parallel loop, so that its iterations can race."""


@irdl_op_definition
class YieldOp(AbstractYield):
    """Ends a region of this dialect."""

    name = "par.yield"


@irdl_op_definition
class YieldIfOp(AbstractYieldIf):
    """Ends the body of a `compact` or `scan`, which skips the element unless `keep` holds."""

    name = "par.yield_if"


class Placed(IRDLOperation):
    """An op whose body runs many times, on the host or on the device."""

    body = region_def("single_block")
    space = opt_prop_def(SpaceAttr)

    @property
    def on_device(self) -> bool:
        return self.space is not None and self.space.data is Space.DEVICE


class Loop(Placed):
    """An op that runs its body for the indices 0 to `length` - 1."""

    length = operand_def(IndexType)


@irdl_op_definition
class ForOp(Loop):
    """Runs the body for its effects. More dimensions are written by nesting."""

    name = "par.for"

    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$length " + SPACE + "attr-dict-with-keyword $body"

    def __init__(self, length: SSAValue, body: Region):
        super().__init__(operands=[length], regions=[body])

    def verify_(self) -> None:
        require_region("body", self.body, [index], YieldOp, [])


class Fold(Loop):
    """A loop that combines scalars with an associative operator, whose unit is `neutral`."""

    # IRDL numbers a subclass's operands and regions before its base's, unless it repeats them.
    length = operand_def(IndexType)
    neutral = var_operand_def()
    body = region_def("single_block")
    combine = region_def("single_block")
    commutative = opt_prop_def(UnitAttr)

    def verify_(self) -> None:
        types = self.neutral.types
        require(types and all(map(is_scalar, types)), "the neutral element must be scalars")
        require_region("combiner", self.combine, [*types, *types], YieldOp, types)


@irdl_op_definition
class ReduceOp(Fold):
    """Combines all that the body yields, in order unless `commutative`."""

    name = "par.reduce"
    outputs = var_result_def()

    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = (
        "(`commutative` $commutative^)? $length " + SPACE + "`neutral` `(` $neutral `:` "
        "type($neutral) `)` attr-dict `->` type($outputs) $body `combine` $combine"
    )

    def __init__(
        self,
        length: SSAValue,
        neutral: Sequence[SSAValue],
        body: Region,
        combine: Region,
        *,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[length, neutral],
            regions=[body, combine],
            result_types=[[value.type for value in neutral]],
            properties={"commutative": UnitAttr() if commutative else None},
        )

    def verify_(self) -> None:
        super().verify_()
        require_types("the results", self.result_types, self.neutral.types)
        require_region("body", self.body, [index], YieldOp, self.neutral.types)


@irdl_op_definition
class ScanOp(Fold):
    """Stores the inclusive prefixes of what the body yields, and counts them.

    `fields` says which part of a prefix goes to each `memref`. These must have room for `length`
    elements, and the body may not touch them.
    """

    name = "par.scan"
    length = operand_def(IndexType)
    neutral = var_operand_def()
    into = var_operand_def(MemRefType)
    fields = prop_def(DenseArrayBase.constr(i32))
    count = result_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "(`commutative` $commutative^)? $length " + SPACE + "`neutral` `(` $neutral `:` "
        "type($neutral) `)` `fields` $fields `into` `(` ($into^ `:` type($into))? `)` "
        "attr-dict-with-keyword $body `combine` $combine"
    )

    def __init__(
        self,
        length: SSAValue,
        neutral: Sequence[SSAValue],
        into: Sequence[SSAValue],
        fields: Sequence[int],
        body: Region,
        combine: Region,
        *,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[length, neutral, into],
            regions=[body, combine],
            result_types=[index],
            properties={
                "fields": DenseArrayBase.from_list(i32, fields),
                "commutative": UnitAttr() if commutative else None,
            },
        )

    def verify_(self) -> None:
        super().verify_()
        types, fields = self.neutral.types, self.fields.get_values()
        require(all(0 <= f < len(types) for f in fields), "a field is out of range")
        require_types("the stored elements", _elements(self.into), [types[f] for f in fields])
        require_region("body", self.body, [index], (YieldOp, YieldIfOp), types)


@irdl_op_definition
class CompactOp(Loop):
    """Stores what the body keeps, in order and without gaps, and counts it.

    Each `memref` must have room for `length` elements, and the body may not touch them.
    """

    name = "par.compact"
    length = operand_def(IndexType)
    into = var_operand_def(MemRefType)
    count = result_def(IndexType)

    assembly_format = (
        "$length " + SPACE + "`into` `(` ($into^ `:` type($into))? `)` attr-dict-with-keyword $body"
    )

    def __init__(self, length: SSAValue, into: Sequence[SSAValue], body: Region):
        super().__init__(operands=[length, into], regions=[body], result_types=[index])

    def verify_(self) -> None:
        require_region("body", self.body, [index], YieldIfOp, _elements(self.into))


@irdl_op_definition
class HistogramOp(Loop):
    """Adds one to the count of each key that the body yields, if it is from 0 to `bins` - 1."""

    name = "par.histogram"
    length = operand_def(IndexType)
    bins = operand_def(IndexType)
    counts = operand_def(MemRefType)

    assembly_format = (
        "$length " + SPACE + "`bins` $bins `into` `(` $counts `:` type($counts) `)` "
        "attr-dict-with-keyword $body"
    )

    def __init__(self, length: SSAValue, bins: SSAValue, counts: SSAValue, body: Region):
        super().__init__(operands=[length, bins, counts], regions=[body])

    def verify_(self) -> None:
        require(is_integer(element_of(self.counts)), "counts must be integers")
        require_region("body", self.body, [index], YieldOp, [index])


@irdl_op_definition
class ChunksOp(IRDLOperation):
    """Runs the body `count` times on the host's threads. The runs start in order."""

    name = "par.chunks"
    count = operand_def(IndexType)
    body = region_def("single_block")

    assembly_format = "$count attr-dict-with-keyword $body"

    def __init__(self, count: SSAValue, body: Region):
        super().__init__(operands=[count], regions=[body])

    def verify_(self) -> None:
        require_region("body", self.body, [index], YieldOp, [])


@irdl_op_definition
class OrderedOp(IRDLOperation):
    """A section that the chunks go through one at a time, in order, each exactly once."""

    name = "par.ordered"
    body = region_def("single_block")
    outputs = var_result_def()

    traits = traits_def(HasAncestor(ChunksOp))
    assembly_format = "(`->` type($outputs)^)? attr-dict-with-keyword $body"

    def __init__(self, body: Region, types: Sequence[Attribute]):
        super().__init__(regions=[body], result_types=[types])

    def verify_(self) -> None:
        require_region("body", self.body, [], YieldOp, self.result_types)


@irdl_op_definition
class ThreadsOp(IRDLOperation):
    """How many threads the host shares chunks among."""

    name = "par.threads"
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[index])


def _elements(memrefs: Sequence[SSAValue]) -> list[Attribute]:
    return [element_of(memref) for memref in memrefs]
