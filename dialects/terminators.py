"""The two ways in which a region of these dialects can end."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Region, SSAValue
from xdsl.irdl import IRDLOperation, operand_def, traits_def, var_operand_def
from xdsl.traits import IsTerminator, Pure


class AbstractYield(IRDLOperation):
    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def __init__(self, *values: SSAValue):
        super().__init__(operands=[values])


class AbstractYieldIf(IRDLOperation):
    keep = operand_def(i1)
    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$keep attr-dict (`,` $values^ `:` type($values))?"

    def __init__(self, keep: SSAValue, *values: SSAValue):
        super().__init__(operands=[keep, values])


def yielded(region: Region) -> Sequence[SSAValue]:
    """The values that a single-block region yields, without the condition of a `yield_if`."""
    end = region.block.last_op
    assert end is not None
    return end.values if isinstance(end, AbstractYieldIf) else tuple(end.operands)


def keep_condition(region: Region) -> SSAValue | None:
    """The condition of the region's `yield_if`, or None if it always yields."""
    end = region.block.last_op
    return end.keep if isinstance(end, AbstractYieldIf) else None
