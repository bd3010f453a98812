from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, is_integer
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import counts_by_one, trip_count
from gpuopt.passes.rewriting import find
from gpuopt.passes.utils.symbols import Functions

SEARCHED = "cpu.searched"
"""Marks a loop that this pass has narrowed, which it then leaves alone."""

_BLOCK = 256


@dataclass(frozen=True)
class SearchBackwards(ModulePass):
    """Narrow a loop that only remembers its last match to the last block that has one.

    The blocks are tested from the end, each by a loop that vectorises.

        %x = scf.for %i = %c0 to %n iter_args(%old = %none) { ... select %hit, %new, %old }

    becomes

        %first, %end = scf.while ... { scf.for %i = %first to %end { ... arith.ori %any, %hit } }
        %x = scf.for %i = %first to %end iter_args(%old = %none) { ... select %hit, %new, %old }
    """

    name = "search-backwards"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            for loop in find(function, scf.ForOp):
                # A loop of a known length is better unrolled as it is.
                is_open = counts_by_one(loop) and trip_count(loop) is None
                if is_open and SEARCHED not in loop.attributes:
                    _narrow(loop)


def _narrow(loop: scf.ForOp) -> None:
    counter, *carried = loop.body.block.args
    matches = set(map(_match, carried, yielded(loop.body)))
    if len(matches) != 1 or (match := matches.pop()) is None or not _only_computes(loop):
        return
    condition, wanted = match
    test = _ops_behind(condition, loop)
    if not all(map(_repeats_exactly, test)):
        return
    b = Builder.before(loop)
    start, stop = b.values(loop.operands[:2])

    def is_match(i: Value) -> Value:
        mapping: dict[SSAValue, SSAValue] = {counter: i.ssa}
        for op in test:
            b.copy(op, mapping)
        holds = b.value(mapping.get(condition, condition))
        return holds if wanted else ~holds

    def try_block(end: Value) -> list[Value]:
        size = b.min(end - start, _BLOCK, unsigned=True)
        first, none = end - size, [b.constant(0, i1)]
        (found,) = b.accumulate(size, none, lambda k, before: [before | is_match(first + k)])
        return [~found & (start < first), first, b.select(found, end, first)]

    first, end = b.repeat([b.max(stop, start)], try_block)
    loop.operands = [first.ssa, end.ssa, *loop.operands[2:]]
    loop.attributes[SEARCHED] = UnitAttr()


def _match(old: SSAValue, new: SSAValue) -> tuple[SSAValue, bool] | None:
    """If the loop never reads a variable: the condition, and its value, that has it assigned."""
    options, choice = alternatives(new), new.owner
    if not (old in options and old.has_one_use() and new.has_one_use()):
        return None
    assert isinstance(choice, Operation)
    return choice.operands[0], options[1] is old


def _only_computes(loop: scf.ForOp) -> bool:
    return all(isinstance(op, scf.IfOp) or only_reads(op) for op in nested_ops(loop))


def _ops_behind(value: SSAValue, loop: scf.ForOp) -> list[Operation]:
    needed, ops = {value}, []
    for op in reversed(loop.body.ops):
        if not needed.isdisjoint(op.results):
            ops.append(op)
            needed.update(operand for inner in op.walk() for operand in inner.operands)
    return ops[::-1]


def _repeats_exactly(op: Operation) -> bool:
    """Two copies of a float expression may round differently."""
    return all(
        isinstance(inner, memref.LoadOp) or all(map(is_integer, inner.result_types))
        for inner in op.walk()
    )
