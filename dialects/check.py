"""`check`: run-time faults."""

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, IndexType, StringAttr, UnitAttr, i1
from xdsl.ir import Dialect, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    var_operand_def,
    var_result_def,
)

from gpuopt.dialects.terminators import AbstractYield
from gpuopt.dialects.verification import require, require_region, require_types

FORESEE = "check.foresee"
"""Marks a nest of `par.for` as worth a second version, with none of the checks that must pass."""
FORESEEN = "check.foreseen"
"""Marks a parallel op in which nothing more is to be proved."""
COLD = "check.cold"
"""Marks the version of a parallel op that runs when a fault is likely. Its speed matters little."""


@irdl_op_definition
class ThatOp(IRDLOperation):
    """Faults unless the condition holds. `{0}` and `{1}` in the message stand for the details.

    Nothing after a failed check runs: control leaves the nearest `guard`, or else the call.
    """

    name = "check.that"
    condition = operand_def(i1)
    details = var_operand_def(IndexType)
    message = prop_def(StringAttr)
    at = opt_prop_def(FileLineColLoc)

    assembly_format = "$condition `,` $message (`(` $details^ `)`)? (`at` $at^)? attr-dict"

    def __init__(
        self,
        condition: SSAValue,
        message: str,
        details: Sequence[SSAValue] = (),
        at: FileLineColLoc | None = None,
    ):
        super().__init__(
            operands=[condition, details], properties={"message": StringAttr(message), "at": at}
        )

    def verify_(self) -> None:
        require(len(self.details) <= 2, "a check has at most two details")


@irdl_op_definition
class PollOp(IRDLOperation):
    """In a kernel, leaves as a failed check does if any thread's fault is on record."""

    name = "check.poll"

    assembly_format = "attr-dict"


@irdl_op_definition
class YieldOp(AbstractYield):
    """Ends a `guard`."""

    name = "check.yield"


@irdl_op_definition
class GuardOp(IRDLOperation):
    """Runs its body. If that faults, the results are the `safe` values, and control goes on.

    A kernel needs this to reach its barriers, and a loop to stay vectorisable. The fault is
    recorded for the host to find, unless the guard is `quiet`.
    """

    name = "check.guard"
    safe = var_operand_def()
    quiet = opt_prop_def(UnitAttr)
    body = region_def("single_block")
    outputs = var_result_def()

    assembly_format = (
        "(`quiet` $quiet^)? (`else` `(` $safe^ `:` type($safe) `)`)? (`->` type($outputs)^)? "
        "attr-dict-with-keyword $body"
    )

    def __init__(self, safe: Sequence[SSAValue], body: Region, *, quiet: bool = False):
        super().__init__(
            operands=[safe],
            regions=[body],
            result_types=[[value.type for value in safe]],
            properties={"quiet": UnitAttr() if quiet else None},
        )

    def verify_(self) -> None:
        require_types("the results", self.result_types, self.safe.types)
        require_region("body", self.body, [], YieldOp, self.safe.types)


Check = Dialect("check", [ThatOp, PollOp, GuardOp, YieldOp], [])
