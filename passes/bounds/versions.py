"""Giving a parallel op a second version, for when the host finds that the first cannot run."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.rewriting import detach


def only_if(holds: Value, op: Operation) -> None:
    """Make the op run only where a value from before it is true, and a cold copy elsewhere."""
    if holds.constant == 1:
        return
    b, cold = Builder.after(op), op.clone()
    cold.attributes[check.COLD] = UnitAttr()
    with b.if_(b.value(holds.ssa)):
        b.insert(detach(op))
    with b.else_():
        b.insert(cold)


def versions_around(op: Operation) -> scf.IfOp | None:
    """The choice between this op and its cold copy, if it has one."""
    choice = op.parent_op()
    if isinstance(choice, scf.IfOp) and op.parent_region() is choice.true_region:
        if any(check.COLD in other.attributes for other in choice.false_region.walk()):
            return choice
    return None
