"""Loops on the host that end early if the call has failed elsewhere, or Ctrl-C has come.

The runtime notices that between chunks, tasks and launches, and a recursion in the test of its
stack, whose limit is then all ones. Two sorts of loop read that word too:

    one that may never end            wherever it is, after each turn
    an outermost one of the entry     likewise, if it holds loops or calls

An outermost loop that holds neither may be worth vectorising, so it runs in strips, and reads the
word between those. One that walks an array needs nothing, since it ends soon. A chunk is treated
like the entry if its loop only computes, since no array then bounds its length.
"""

from xdsl.dialects import func, llvm, memref, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from gpuopt.dialects import entries, llvmx, par
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, i32, i64
from gpuopt.passes.analysis.accesses import ACCESSES, place_of
from gpuopt.passes.analysis.induction import Induction, trip_count
from gpuopt.passes.analysis.loops import LOOPS, OPEN_ENDED
from gpuopt.passes.analysis.termination import may_be_endless, nears_limit
from gpuopt.passes.llvm.lowering import Function
from gpuopt.passes.rewriting import contains, enclosing

STRIP_BITS = 20
_FEW_TURNS = 256
_AROUND = (scf.ForOp, scf.WhileOp, par.ChunksOp, func.FuncOp)


def end_turn(f: Function, loop: Operation) -> None:
    """Comes before the branch back. In the loop's test, it would hinder LLVM's jump threading."""
    if f.lowering.can_stop and _asks_in_each_turn(loop):
        leave_if_stopped(f)


def runs_in_strips(f: Function, loop: scf.ForOp) -> bool:
    if not (f.lowering.can_stop and _is_outermost(loop)) or _is_nest(loop):
        return False
    if llvmx.UNROLL in loop.attributes or bit_width(loop.step.type) <= STRIP_BITS:
        return False
    induction, accesses = Induction(loop), (op for op in nested_ops(loop) if type(op) in ACCESSES)
    return not any(induction.slope(at) for op in accesses for at in place_of(op)[1:])


def leave_if_stopped(f: Function) -> None:
    """It passes every guard, whose safe values would end up in the caller's arrays."""
    f.lowering.module.attributes[llvmx.STOPPABLE] = UnitAttr()
    limit = llvm.LoadOp(f.context, i64)
    limit.attributes[llvmx.VOLATILE] = UnitAttr()
    with f.unless(f.compare("ne", f.value(limit), -1)):
        f.call("gpuopt_check_in", i32, f.context)
        f.call("gpuopt_join_all", i32, f.context, flags=["cold"])
        f.put(llvm.ReturnOp(f.constant(1, i32)))


def _asks_in_each_turn(loop: Operation) -> bool:
    if llvmx.UNROLL in loop.attributes:
        return False
    if may_be_endless(loop) and not nears_limit(loop):
        return True
    if not _is_outermost(loop):
        return False
    return _is_nest(loop) or (isinstance(loop, scf.WhileOp) and not contains(loop, *ACCESSES))


def _is_nest(loop: Operation) -> bool:
    return any(isinstance(op, LOOPS + OPEN_ENDED) and not _is_brief(op) for op in nested_ops(loop))


def _is_outermost(loop: Operation) -> bool:
    """Loops of a few turns do not count."""
    outer = enclosing(loop, *_AROUND)
    while outer is not None and _is_brief(outer):
        outer = enclosing(outer, *_AROUND)
    if outer is None or _is_brief(loop):
        return False
    if isinstance(outer, par.ChunksOp):
        memories = (place_of(op)[0] for op in nested_ops(loop) if type(op) in ACCESSES)
        return all(isinstance(memory.owner, memref.AllocaOp) for memory in memories)
    return entries.SIGNATURE in outer.attributes


def _is_brief(op: Operation) -> bool:
    turns = trip_count(op) if isinstance(op, scf.ForOp) else None
    return turns is not None and turns <= _FEW_TURNS
