"""Computing an array's elements where they are read, so that it never exists."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, OpResult, SSAValue

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.folding import DIVISIONS
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.analysis.effects import is_terminator
from gpuopt.passes.rewriting import defined_in, enclosing, erase, replace, splice, users
from gpuopt.passes.utils.remarks import remark_fused

_CHEAP = 16
"""A body of this many simple ops costs about as much as storing and loading its result."""
_DEEPEST = 32
"""Each link of a chain of concatenations nests the one before, and depth is slow to compile."""


def fuse_producer(producer: fa.GenerateOp, copies: int = 1) -> bool:
    """Unless it is cheap, its elements are computed in at most so many places, once in each."""
    reads = [user for result in producer.results for user in users(result)]
    extracts = [read for read in reads if isinstance(read, fa.ExtractOp)]
    if not reads or len(extracts) < len(reads):
        return False
    if any(_depth_below(extract, producer.parent) > _DEEPEST for extract in extracts):
        return False
    sites: dict[tuple[Block | None, SSAValue], list[fa.ExtractOp]] = defaultdict(list)
    for extract in extracts:
        sites[extract.parent, extract.index].append(extract)
    once = len(sites) <= copies and all(_reads_each_once(s, producer) for s in sites.values())
    # Copying a chain of producers at several places would double the code at every link.
    if not once and not (is_cheap(producer) and not _reads_producer(producer)):
        return False
    for site in sites.values():
        first = _earliest(site)
        remark_fused(producer, enclosing(first, fa.Traversal) or first)
        if len(sites) == 1:
            elements = splice(producer.body, [first.index], first)
        else:
            b = Builder.before(first)
            elements = unwrap(b.inline(producer.body, b.value(first.index)))
        replace_extracts(site, elements)
    erase(producer)
    return True


def replace_extracts(extracts: Sequence[fa.ExtractOp], elements: Sequence[SSAValue]) -> None:
    """Replace reads of a producer's results by the elements that its body gave for them."""
    for extract in extracts:
        assert isinstance(extract.array, OpResult)
        replace(extract, [elements[extract.array.index]])


def is_cheap(producer: fa.GenerateOp) -> bool:
    ops = [op for op in nested_ops(producer) if not is_terminator(type(op))]
    if any(isinstance(op, fa.GenerateOp) and keep_condition(op.body) is not None for op in ops):
        return False
    return len(ops) <= _CHEAP and all(map(_is_simple, ops))


def _is_simple(op: Operation) -> bool:
    simple = (fa.ExtractOp, fa.LengthOp, fa.SliceOp, fa.GenerateOp, scf.IfOp)
    return isinstance(op, simple) or (op.dialect_name() == "arith" and type(op) not in DIVISIONS)


def would_serialise(producer: fa.GenerateOp, consumer: Operation) -> bool:
    """Whether fusing would move real work from a parallel loop into a sequential one."""
    sequential = isinstance(consumer, fa.FoldTraversal) and not consumer.associative
    return sequential and enclosing(producer, fa.Traversal) is None and not is_cheap(producer)


def loops_between(op: Operation, block: Block | None) -> list[Operation]:
    """The ops around `op` inside `block` that may run it more than once, innermost first."""
    loops = []
    while op.parent is not block:
        parent = op.parent_op()
        assert parent is not None
        op = parent
        if not isinstance(op, scf.IfOp):
            loops.append(op)
    return loops


def _depth_below(op: Operation, block: Block | None) -> int:
    parent = op.parent_op()
    return 0 if op.parent is block or parent is None else 1 + _depth_below(parent, block)


def _reads_each_once(extracts: Sequence[fa.ExtractOp], producer: fa.GenerateOp) -> bool:
    """Whether each loop around these reads of one position moves on to new elements."""
    first, *others = extracts
    positions = [first.index] if others else _positions(first, producer)
    return all(
        isinstance(loop, fa.Traversal)
        and loop.body.is_ancestor(first)
        and any(_is_injective(position, loop) for position in positions)
        and not would_serialise(producer, loop)
        for loop in loops_between(first, producer.parent)
    )


def _positions(extract: fa.ExtractOp, producer: fa.GenerateOp) -> list[SSAValue]:
    """The indices of `a[i][j]...`, for as long as the rows are only steps on the way to an element.

    Such a row costs nothing to repeat, since it then fuses with its one read.
    """
    reads = [user for user in users(extract.result) if not isinstance(user, fa.LengthOp)]
    match reads, _only_row(producer):
        case [fa.ExtractOp() as read], fa.GenerateOp() as row if read.parent is extract.parent:
            return [extract.index, *_positions(read, row)]
    return [extract.index]


def _only_row(producer: fa.GenerateOp) -> fa.GenerateOp | None:
    """The unfiltered array that the body yields, if it does no other real work."""
    *ops, end = producer.body.block.ops
    match [op for op in ops if not _is_simple(op) or op.regions]:
        case [fa.GenerateOp() as row] if keep_condition(row.body) is None:
            alone = len(end.operands) == 1 and users(end.operands[0]) == [end]
            return row if alone and tuple(end.operands) == tuple(row.results) else None
    return None


def _is_injective(position: SSAValue, loop: fa.Traversal) -> bool:
    """Whether `position` differs in every iteration: the index, shifted, mirrored or converted."""
    while position is not loop.body.block.args[0]:
        op = position.owner
        if not isinstance(op, (arith.AddiOp, arith.SubiOp, arith.IndexCastOp)):
            return False
        varying = [operand for operand in op.operands if defined_in(operand, loop)]
        if len(varying) != 1:
            return False
        position = varying[0]
    return True


def _reads_producer(producer: fa.GenerateOp) -> bool:
    return any(
        isinstance(op, fa.ExtractOp)
        and isinstance(op.array.owner, fa.GenerateOp)
        and not defined_in(op.array, producer)
        for op in nested_ops(producer)
    )


def _earliest(ops: Sequence[fa.ExtractOp]) -> fa.ExtractOp:
    block = ops[0].parent
    assert block is not None
    return ops[0] if len(ops) == 1 else min(ops, key=block.get_operation_index)
