"""`par.any`, for a device that has only local memory and barriers."""

from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32
from gpuopt.passes.rewriting import contains, rewrite


def spell_out_votes(groups: par.GroupsOp) -> None:
    """The barriers must have converged.

    Three flags take turns, so that a vote needs one barrier: while one is set, the one before may
    still be read, and the one after is cleared. Items that write a flag together write one value.
    """
    if not contains(groups, par.AnyOp):
        return
    start = Builder(InsertPoint.at_start(groups.body.block), groups.location)
    flags, turn = start.local(i32, 3), start.variables([start.index(0)]).named("ballot")
    leads = sum(start.values(groups.item_ids), start.index(0)).eq(0).ssa
    with start.if_(start.value(leads)):
        flags[0] = 0
    start.barrier()

    def vote(b: Builder, op: par.AnyOp) -> list[Value]:
        shared, own = b.memory(flags.ssa), b.memory(turn.fields[0].ssa)
        now = own[0]
        own[0] = following = b.select(now.eq(2), 0, now + 1)
        with b.if_(b.value(leads)):
            shared[following] = 0
        with b.if_(b.value(op.condition)):
            shared[now] = 1
        b.barrier()
        return [shared[now].ne(0)]

    rewrite(groups, par.AnyOp, vote)
