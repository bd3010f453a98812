"""Which values are the same in all the items of a work-group."""

from collections.abc import Iterator

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.accesses import is_private
from gpuopt.passes.analysis.effects import is_functional, is_speculatable
from gpuopt.passes.analysis.influence import Flow, flows, influenced, steering
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.analysis.sharing import Sharing

_CONTROL = (scf.IfOp, scf.ForOp, scf.WhileOp)
_DECLARATIONS = (par.LocalOp, memref.AllocaOp)


def is_harmless(op: Operation) -> bool:
    """Whether an item that should not run the op may run it all the same."""
    return isinstance(op, _DECLARATIONS) or is_speculatable(op)


class Uniformity:
    """A value is *uniform* if all the items that compute it agree, in each turn of its loops.

    That includes the items that only come along to reach the barriers, once `converge-barriers`
    has run. They skip all that is not harmless, and so may, with `drop_outs`, any other item.
    With `flat`, every conditional that holds a barrier is taken to diverge.

    What is loaded from memory that the groups write is taken to vary, so that not even a race
    can part the items at a barrier.
    """

    def __init__(self, groups: par.GroupsOp, *, drop_outs: bool = False, flat: bool = False):
        ops, self._sharing = nested_ops(groups), Sharing(groups)
        self.waiting = _around_barriers(ops, groups)
        """The barriers, and the ops in the body that hold any."""
        loops = (op for op in self.waiting if drop_outs and isinstance(op, scf.WhileOp))
        self._parting: set[Operation] = {op for op in loops if any(map(can_fault, op.regions))}
        self._parting.update(op for op in self.waiting if flat and isinstance(op, scf.IfOp))
        seeds = [*groups.item_ids, *(r for op in ops if self._is_own(op) for r in op.results)]
        seeds += (value for op in self._parting for value in (*op.results, *self._skipped(op)))
        seeds += self._skipped(groups) if drop_outs else ()
        edges = [flow for op in ops if not isinstance(op, par.AnyOp) for flow in self._flows(op)]
        self.varying = influenced(seeds, edges)

    def varies(self, *values: SSAValue) -> bool:
        return not self.varying.isdisjoint(values)

    def diverges(self, op: Operation) -> bool:
        """Whether the items may take different ways through this conditional or loop."""
        return self.varies(*steering(op)) or op in self._parting

    def _is_own(self, op: Operation) -> bool:
        """Whether items may get different results from equal operands."""
        if isinstance(op, memref.LoadOp):
            return is_private(op.memref) or not self._sharing.is_read_only(op.memref)
        alike = isinstance(op, (*_CONTROL, *_DECLARATIONS, par.AnyOp))
        return not (alike or (is_functional(type(op)) and not op.regions))

    def _flows(self, op: Operation) -> Iterator[Flow]:
        yield from flows(op)
        if op in self.waiting and op.regions:
            yield steering(op), list(self._skipped(op))

    def _skipped(self, holder: Operation) -> Iterator[SSAValue]:
        """The values between its barriers that an idle item does not compute."""
        for op in direct_ops(*holder.regions):
            if op in self.waiting:
                yield from self._skipped(op)
            elif not is_harmless(op):
                yield from op.results


def _around_barriers(ops: list[Operation], groups: Operation) -> set[Operation]:
    found = set[Operation]()
    for op in reversed(ops):
        if isinstance(op, par.BARRIERS) or op in found:
            found.update(filter(None, (op, op.parent_op())))
    return found - {groups}
