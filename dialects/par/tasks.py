"""Tasks: code that may run beside what follows it."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_operand_def,
    region_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.traits import RecursiveMemoryEffect

from gpuopt.dialects.par.loops import YieldOp
from gpuopt.dialects.verification import require_region

RESULTS_AND_BODY = "(`->` type($outputs)^)? attr-dict-with-keyword $body"


@irdl_op_definition
class SpawnOp(IRDLOperation):
    """Runs the body at some time before the nearest `sync` ends; at once if the condition is false.

    The `sync` may be a caller's, and the call as a whole is one. The buffers that the body uses
    live until it ends. A task that is spawned directly in an `atomic` ends within it.
    """

    name = "par.spawn"
    condition = opt_operand_def(i1)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "(`if` $condition^)? attr-dict-with-keyword $body"

    def __init__(self, body: Region, condition: SSAValue | None = None):
        super().__init__(operands=[condition], regions=[body])

    def verify_(self) -> None:
        require_region("body", self.body, [], YieldOp, [])


@irdl_op_definition
class WantsTasksOp(IRDLOperation):
    """Whether a task that is spawned here might be put off. If not, its body may simply run."""

    name = "par.wants_tasks"
    result = result_def(i1)

    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[i1])


class Scope(IRDLOperation):
    """An op that runs its body once, in this task, and gives what that yields."""

    body = region_def("single_block")
    outputs = var_result_def()

    def verify_(self) -> None:
        require_region("body", self.body, [], YieldOp, self.result_types)


@irdl_op_definition
class SyncOp(Scope):
    """Waits for the tasks that the body spawns, and for theirs.

    If the condition is false, it leaves them to the `sync` around it.
    """

    name = "par.sync"
    condition = opt_operand_def(i1)

    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "(`if` $condition^)? " + RESULTS_AND_BODY

    def __init__(
        self, body: Region, types: Sequence[Attribute] = (), condition: SSAValue | None = None
    ):
        super().__init__(operands=[condition], regions=[body], result_types=[types])
