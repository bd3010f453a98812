from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import BlockArgument, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i64
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.bounds.versions import is_hot
from gpuopt.passes.rewriting import defined_in, find

_TURNS = 4
_MOST_OPS = 48
_MOST_LOADS = 4
"""A turn with more has enough of them in flight by itself."""


@dataclass(frozen=True)
class BatchTurns(ModulePass):
    """Run four turns at a time of a loop that strides through global memory, in a work-group.

    Its step is not constant, so LLVM cannot count its turns, and each load would wait for the one
    before. The tests of the four turns are made first, which is right even if the counter wraps.

        scf.while (%i < %n) { memref.load %xs[%i] ... yield %i + %step }

    becomes

        scf.while (%i < %n & %i + %step < %n & ...) { the body, four times }
        scf.while (%i < %n) { the body }
    """

    name = "batch-turns"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if groups.on_device and is_hot(groups):
                for loop in find(groups, scf.WhileOp):
                    if (stride := _stride(loop)) and _waits_for_memory(loop):
                        _batch(loop, *stride)


def _stride(loop: scf.WhileOp) -> tuple[int, SSAValue] | None:
    """Which of its variables alone decides when it ends, and what each turn adds to that."""
    before, after = loop.regions
    test, *passed = yielded(before)
    if passed != list(before.block.args) or not isinstance(test.owner, arith.CmpiOp):
        return None
    match [value for value in test.owner.operands if defined_in(value, loop)]:
        case [BlockArgument(index=number)] if len(before.block.ops) == 2:
            counter, addition = after.block.args[number], yielded(after)[number].owner
        case _:
            return None
    if not isinstance(addition, arith.AddiOp) or counter not in addition.operands:
        return None
    step = addition.rhs if addition.lhs is counter else addition.lhs
    return None if defined_in(step, loop) else (number, step)


def _waits_for_memory(loop: scf.WhileOp) -> bool:
    """Whether it is short and straight, and loads a little from a buffer."""
    ops = nested_ops(loop.after_region)
    if len(ops) > _MOST_OPS or llvmx.UNROLL in loop.attributes:
        return False
    sources = (origin(op.memref).owner for op in ops if isinstance(op, memref.LoadOp))
    is_straight = all(only_reads(op) or isinstance(op, memref.StoreOp | par.UpdateOp) for op in ops)
    return is_straight and 0 < sum(isinstance(s, place.AcquireOp) for s in sources) <= _MOST_LOADS


def _batch(loop: scf.WhileOp, counter: int, step: SSAValue) -> None:
    b = Builder.before(loop)

    def all_run(*variables: Value) -> list[Value]:
        ahead, passes = list(variables), b.inline(loop.before_region, *variables)[0]
        for _ in range(_TURNS - 1):
            ahead[counter] += b.value(step)
            passes &= b.inline(loop.before_region, *ahead)[0]
        return [passes, *variables]

    def run_all(*variables: Value) -> list[Value]:
        values = list(variables)
        for _ in range(_TURNS):
            values = b.inline(loop.after_region, *values)
        return values

    rest = b.while_(b.values(loop.operands), all_run, run_all)
    loop.operands = [value.ssa for value in rest]
    loop.attributes[llvmx.UNROLL] = IntegerAttr(1, i64)
