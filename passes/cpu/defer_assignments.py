from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width, index, is_integer
from gpuopt.passes.induction import counts_by_one, trip_count
from gpuopt.passes.loops import LOOPS, only_reads
from gpuopt.passes.rewriting import contains, defined_in, find, rewrite
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.symbols import Functions

_LONGEST_SLICE = 32


@dataclass(frozen=True)
class DeferAssignments(ModulePass):
    """Where a loop assigns a variable that it never reads, note only the last iteration to do so.

    The value is computed once, after the loop. What is left is a search, which vectorises.

        %x = scf.for %i = %c0 to %n iter_args(%old = %x0) { ... select %hit, f(%i), %old }

    becomes

        %last = scf.for %i = %c0 to %n iter_args(%old = %n) { ... select %hit, %i, %old }
        %x = scf.if (%last == %n) { %x0 } else { f(%last) }
    """

    name = "defer-assignments"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            if any(map(_assignments, find(function, scf.ForOp))):
                rewrite(function, scf.ForOp, _defer)
                simplify(function)


class _Assignment(NamedTuple):
    condition: SSAValue
    when: bool
    value: SSAValue
    slice: Sequence[Operation]
    """The ops that compute the value from the counter, in order."""


def _assignments(loop: scf.ForOp) -> dict[int, _Assignment]:
    """By the number of the variable. Loops of a known length are better unrolled as they are."""
    if not loop.results or not counts_by_one(loop) or trip_count(loop) is not None:
        return {}
    pairs = enumerate(zip(loop.body.block.args[1:], yielded(loop.body), strict=True))
    found = {n: each for n, (old, new) in pairs if (each := _assignment(loop, old, new))}
    return found if found and not contains(loop, *LOOPS) else {}


def _assignment(loop: scf.ForOp, old: BlockArgument, new: SSAValue) -> _Assignment | None:
    choice = new.owner
    if isinstance(choice, scf.IfOp):
        options = [yielded(region)[choice.results.index(new)] for region in choice.regions]
    elif isinstance(choice, arith.SelectOp):
        options = list(choice.operands[1:])
    else:
        return None
    if old not in options or not (old.has_one_use() and new.has_one_use()):
        return None
    when = options[1] is old
    value = options[0 if when else 1]
    ops = _slice(loop, value)
    # LLVM knows these two searches already.
    is_counter = all(isinstance(op, arith.IndexCastOp) for op in ops or ())
    if not ops or (is_counter and bit_width(value.type) == 64):
        return None
    return _Assignment(choice.operands[0], when, value, ops)


def _slice(loop: scf.ForOp, value: SSAValue) -> list[Operation] | None:
    """None unless repeating the ops after the loop is sure to give the same value."""
    ops: dict[Operation, None] = {}

    def add(value: SSAValue, depth: int) -> bool:
        op = value.owner
        if not defined_in(value, loop) or value is loop.body.block.args[0] or op in ops:
            return True
        if isinstance(op, Block) or depth > _LONGEST_SLICE or not _repeats(op, loop):
            return False
        if not all(add(operand, depth + 1) for operand in op.operands):
            return False
        ops[op] = None
        return True

    return list(ops) if add(value, 0) else None


def _repeats(op: Operation, loop: scf.ForOp) -> bool:
    if isinstance(op, memref.LoadOp):
        leaves = (inner for inner in nested_ops(loop) if not inner.regions)
        return all(only_reads(inner) or isinstance(inner, check.ThatOp) for inner in leaves)
    # Two copies of a float expression may round differently.
    return op.dialect_name() == "arith" and all(map(is_integer, op.operand_types))


def _defer(b: Builder, loop: scf.ForOp) -> Sequence[Value] | None:
    assignments = _assignments(loop)
    if not assignments:
        return None
    counter, *carried = loop.body.block.args
    initial, never = b.values(loop.iter_args), b.value(loop.ub)

    def iteration(i: Value, *state: Value) -> list[Value]:
        given = [initial[n] if n in assignments else old for n, old in enumerate(state)]
        mapping = dict[SSAValue, SSAValue](
            zip((counter, *carried), unwrap([i, *given]), strict=True)
        )
        *ops, end = loop.body.block.ops
        for op in ops:
            b.copy(op, mapping)
        values = b.values(mapping.get(value, value) for value in end.operands)
        for n, (condition, when, _, _) in assignments.items():
            hit = b.value(mapping.get(condition, condition))
            values[n] = b.select(hit if when else ~hit, i, state[n])
        return values

    def at(assignment: _Assignment, last: Value) -> list[Value]:
        mapping: dict[SSAValue, SSAValue] = {counter: last.ssa}
        for op in assignment.slice:
            b.copy(op, mapping)
        return [b.value(mapping[assignment.value])]

    def finish(n: int, result: Value) -> Value:
        if n not in assignments:
            return result
        return b.if_else(
            result.eq(never), lambda: [initial[n]], lambda: at(assignments[n], result)
        )[0]

    starts = [never if n in assignments else value for n, value in enumerate(initial)]
    body = b.region([index, *(value.type for value in starts)], iteration, scf.YieldOp)
    results = b.emit_all(scf.ForOp(loop.lb, loop.ub, loop.step, unwrap(starts), body))
    return [finish(n, result) for n, result in enumerate(results)]
