from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, entries, par, simd, simt
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import is_private
from gpuopt.passes.analysis.influence import flows, influenced, steering
from gpuopt.passes.analysis.loops import LOOPS, can_fault
from gpuopt.passes.analysis.sharing import Sharing
from gpuopt.passes.rewriting import contains, enclosing, find

_SIGNALS = (par.UpdateOp, simt.CompareSwapOp, simt.LoadOp, par.AnyOp)
"""They give what other items have done, without a `par.barrier`."""


@dataclass(frozen=True)
class PollFaults(ModulePass):
    """Let an item on the device end before a loop that a fault elsewhere might make endless.

    An item that faults writes nothing more, so others may read garbage. Only a loop whose end
    depends on what they read is at risk. The rest pay nothing.

        check.that ...  par.barrier  %n = memref.load %shared[...]  scf.for %i = %c0 to %n

    becomes

        check.that ...  par.barrier  %n = memref.load %shared[...]  check.poll  scf.for ...
    """

    name = "poll-faults"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (launches := [g for g in find(op, par.GroupsOp) if g.on_device]):
            return
        kernels = [*(k for k in find(op, par.Placed) if k.on_device), *find(op, gpu.FuncOp)]
        faulting = {kernel for kernel in kernels if can_fault(kernel.regions[0])}
        for groups in launches:
            if contains(groups, check.PollOp):
                continue
            if groups in faulting:
                _poll_for_other_items(groups)
            if any(_may_precede(kernel, groups) for kernel in faulting):
                _poll_for_earlier_kernels(groups)


def _may_precede(kernel: Operation, groups: par.GroupsOp) -> bool:
    scope = enclosing(groups, *LOOPS, par.SpawnOp, par.TaskOp, func.FuncOp)
    if scope is None or entries.SIGNATURE not in scope.attributes:
        return True
    if not scope.is_ancestor(kernel):  # A call runs only one entry.
        home = enclosing(kernel, func.FuncOp)
        return home is None or entries.SIGNATURE not in home.attributes
    while kernel.parent is not None and not kernel.is_ancestor(groups):
        if (later := kernel.parent.find_ancestor_op_in_block(groups)) is not None:
            return kernel.is_before_in_block(later)
        kernel = kernel.parent_op() or scope
    return False


def _poll_for_earlier_kernels(groups: par.GroupsOp) -> None:
    reads = [op for op in nested_ops(groups) if isinstance(op, (memref.LoadOp, *_SIGNALS))]
    if _steered_by(reads, groups):
        Builder(InsertPoint.at_start(groups.body.block), groups.location).insert(check.PollOp())


def _poll_for_other_items(groups: par.GroupsOp) -> None:
    reads: list[Operation] = [op for op in nested_ops(groups) if isinstance(op, _SIGNALS)]
    if contains(groups, *par.BARRIERS, simt.FenceOp, simt.SyncWarpOp):
        sharing = Sharing(groups)
        loads = [op for op in find(groups, memref.LoadOp) if not is_private(op.memref)]
        reads += (op for op in loads if not sharing.is_read_only(op.memref))
        copies = [op for op in find(groups, simd.CopyOp) if not is_private(op.source)]
        reads += (op for op in copies if not sharing.is_read_only(op.source))
    if reads:  # The garbage may pass through an item's own memory.
        reads += (op for op in find(groups, memref.LoadOp) if is_private(op.memref))
    for loop in _steered_by(reads, groups):
        if isinstance(loop, scf.WhileOp) and contains(loop, par.BarrierOp, *_SIGNALS):
            start = InsertPoint.at_start(loop.after_region.block)
            Builder(start, loop.location).insert(check.PollOp())
        else:
            Builder.before(loop).insert(check.PollOp())


def _steered_by(reads: Sequence[Operation], groups: par.GroupsOp) -> list[Operation]:
    """The loops whose end depends on the results of these ops."""
    ops = nested_ops(groups)
    seeds: list[SSAValue] = [result for op in reads for result in op.results]
    garbage = influenced(seeds, (flow for op in ops for flow in flows(op)))
    loops = (op for op in ops if isinstance(op, (scf.ForOp, scf.WhileOp)))
    return [loop for loop in loops if not garbage.isdisjoint(steering(loop))]
