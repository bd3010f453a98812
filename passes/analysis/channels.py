"""How values pass through conditionals and loops."""

from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, OpResult, SSAValue

from gpuopt.dialects import fa, par
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.rewriting import terminator

Slot: TypeAlias = tuple[Operation, int]
"""An operand, by its position."""


class Channel(NamedTuple):
    """Operands that only pass a value on, and the results and block arguments that receive it."""

    sources: list[Slot]
    targets: list[SSAValue]


def channels(op: Operation) -> list[Channel]:
    numbered = list(enumerate(op.results))
    match op:
        case scf.IfOp() | par.Scope():
            return [Channel([(terminator(r), k) for r in op.regions], [v]) for k, v in numbered]
        case scf.ForOp():
            end, carried = terminator(op.body), op.body.block.args[1:]
            return [Channel([(op, 3 + k), (end, k)], [v, carried[k]]) for k, v in numbered]
        case scf.WhileOp():
            condition, end = map(terminator, op.regions)
            before, after = (region.block.args for region in op.regions)
            return [Channel([(op, k), (end, k)], [v]) for k, v in enumerate(before)] + [
                Channel([(condition, 1 + k)], [v, after[k]]) for k, v in numbered
            ]
        case fa.ForAllOp():
            end, carried = terminator(op.body), op.body.block.args[1:]
            return [
                Channel([(op, 1 + n), (end, k)], [v, carried[n]])
                for n, (k, v) in enumerate(numbered[len(op.generated) :])
            ]
    return []


def element_channels(op: Operation) -> list[Channel]:
    """Likewise for the elements that a traversal gathers or combines, each field by itself."""
    numbered = list(enumerate(op.results))
    match op:
        case fa.GenerateOp():
            return [Channel([_element(op, k)], [v]) for k, v in numbered]
        case fa.FoldTraversal() if op.associative:
            end, sides = terminator(op.combine), op.combine.block.args
            return [
                Channel([(op, 1 + k), (end, k), _element(op, k)], [v, *sides[k :: len(numbered)]])
                for k, v in numbered
            ]
    return []


def _element(op: fa.Traversal, number: int) -> Slot:
    return terminator(op.body), number + (keep_condition(op.body) is not None)


def sources_in(root: Operation) -> dict[SSAValue, list[Slot]]:
    """Where each value that a channel inside `root` delivers comes from."""
    found = (channel for op in nested_ops(root) if op.regions for channel in channels(op))
    return {target: channel.sources for channel in found for target in channel.targets}


def alternatives(value: SSAValue) -> list[SSAValue]:
    """What a conditional or a selection gives if its condition holds, and if not; else nothing."""
    if isinstance(value, OpResult) and isinstance(value.op, scf.IfOp):
        return [terminator(branch).operands[value.index] for branch in value.op.regions]
    return list(value.owner.operands[1:]) if isinstance(value.owner, arith.SelectOp) else []


def origins(value: SSAValue) -> list[SSAValue]:
    """The values that may arrive as this one, through any number of channels and selections."""
    reached, found = {value: None}, []
    pending = [value]
    while pending:
        owner = (inner := pending.pop()).owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        passing = (c for c in (channels(op) if op else ()) if inner in c.targets)
        sources = [value_in(slot) for channel in passing for slot in channel.sources]
        sources += op.operands[1:] if isinstance(op, arith.SelectOp) else []
        found += [] if sources else [inner]
        pending += [source for source in dict.fromkeys(sources) if source not in reached]
        reached.update(dict.fromkeys(sources))
    return found


def value_in(slot: Slot) -> SSAValue:
    op, position = slot
    return op.operands[position]
