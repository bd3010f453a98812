"""Handing the elements that a filter keeps straight to the traversal that reads them."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import i1, index, is_scalar
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.arrays.fuse_producers import loops_between, replace_extracts, would_serialise
from gpuopt.passes.rewriting import erase, move_before, splice, terminator, users
from gpuopt.passes.utils.remarks import remark_fused
from gpuopt.passes.utils.sides import on_side_of


def fuse_filter(producer: fa.GenerateOp) -> bool:
    reads = [user for result in producer.results for user in users(result)]
    lengths = [op for op in reads if isinstance(op, fa.LengthOp)]
    extracts = [op for op in reads if isinstance(op, fa.ExtractOp)]
    if len(lengths) != 1 or len(extracts) + 1 < len(reads):
        return False
    (length,) = lengths
    consumers = [op for op in users(length.result) if _consumes(op, length, producer)]
    indices = {consumer.regions[0].block.args[0] for consumer in consumers}
    if not all(extract.index in indices for extract in extracts):
        return False
    if len(consumers) == length.result.uses.get_length() == 1:
        assert isinstance(consumers[0], fa.Traversal)
        _merge(producer, consumers[0], extracts)
        return True
    return _count_separately(length, consumers)


def _consumes(op: Operation, length: fa.LengthOp, producer: fa.GenerateOp) -> bool:
    """Whether `op` goes through the filtered elements once, with no use for their positions."""
    if not (isinstance(op, fa.Traversal) and op.length is length.result):
        return False
    if loops_between(op, producer.parent) or would_serialise(producer, op):
        return False
    return all(is_scalar(value.type) for value in yielded(op.body)) and all(
        isinstance(user, fa.ExtractOp) and user.array.owner is producer
        for user in users(op.body.block.args[0])
    )


def _merge(producer: fa.GenerateOp, consumer: fa.Traversal, extracts: list[fa.ExtractOp]) -> None:
    remark_fused(producer, consumer)
    block, count = consumer.body.block, consumer.length.owner
    assert block.first_op is not None and isinstance(count, fa.LengthOp)
    rest = [op for op in list(block.ops)[:-1] if op not in extracts]
    keep, *elements = splice(producer.body, block.args, block.first_op)
    replace_extracts(extracts, elements)
    end = terminator(consumer.body)
    b = Builder.before(end)
    own_keep = keep_condition(consumer.body)
    outputs = [b.constant(1, i1) if own_keep is None else b.value(own_keep)]
    outputs += b.values(yielded(consumer.body))
    if is_trivial(*rest):
        outputs[0] = b.value(keep) & outputs[0]
    else:
        outputs = _only_if(b, b.value(keep), rest, outputs)
    b.insert(fa.YieldIfOp(*unwrap(outputs)))
    erase(end)
    consumer.operands[0] = producer.length
    erase(count)
    erase(producer)


def _only_if(
    b: Builder, keep: Value, ops: Sequence[Operation], outputs: list[Value]
) -> list[Value]:
    """Run `ops` only for the elements that are kept. The first output is false for the others."""
    skipped = [b.constant(0, i1), *(b.undefined(output.type) for output in outputs[1:])]
    then, otherwise = (b.region([], values.copy, scf.YieldOp) for values in (outputs, skipped))
    move_before(terminator(then), *ops)
    # `Builder.if_else` would drop a branch if `keep` were a constant, and `ops` along with it.
    return b.emit_all(scf.IfOp(keep.ssa, [output.type for output in outputs], then, otherwise))


def _count_separately(length: fa.LengthOp, consumers: Sequence[Operation]) -> bool:
    """If at most a reduction reads the elements, let another one give the count to other users."""
    others = [use for use in length.result.uses if use.index or use.operation not in consumers]
    if (
        not others
        or len(consumers) > 1
        or any(isinstance(u.operation, fa.Traversal) for u in others)
    ):
        return False
    if not all(isinstance(op, fa.GenerateReduceOp) and op.commutative for op in consumers):
        return False
    b = Builder.after(length)
    zero = b.index(0)
    body = b.region([index], lambda i: [b.index(1)], fa.YieldOp)
    add = b.region([index, index], lambda m, n: [m + n], fa.YieldOp)
    assert isinstance(length.array.owner, Operation)
    with on_side_of(b, length.array.owner):
        count = b.emit(
            fa.GenerateReduceOp(
                length.result, [zero.ssa], body, add, associative=True, commutative=True
            )
        )
    for use in others:
        use.operation.operands[use.index] = count.ssa
    return True
