"""Making two loops on the device of one. Buffers carry values from the first to the second."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Memory, Variables, unwrap
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.types import i1, is_integer, is_scalar
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.rewriting import defined_in, erase, move_before, substitute, terminator


def compute_beforehand(loop: par.Loop) -> par.ForOp:
    """Move the body to a loop of its own, and leave this one only to read what that has stored."""
    end = terminator(loop.body)
    computed = (v for v in end.operands if isinstance(v, OpResult) and defined_in(v, loop))
    return _move_out(loop, end, list(dict.fromkeys(computed)))


def cut_before(loop: par.ForOp, op: Operation) -> par.ForOp | None:
    """Move what precedes `op` to a loop of its own, unless `op` or the rest needs its memory.

    An iteration that faults there does not go on here, where its checks may be relied on.
    """
    ops = list(loop.body.ops)
    first, rest = ops[: ops.index(op)], ops[ops.index(op) :]
    needed = {v for later in rest for v in inputs_of(later)}
    repeated, saved = list[Operation](), list[SSAValue]()
    for earlier in reversed(first):
        if _is_address_arithmetic(earlier) and earlier.results[0] in needed:
            repeated.insert(0, earlier)
            needed.update(earlier.operands)
        else:
            saved += (result for result in earlier.results if result in needed)
    if not all(is_scalar(value.type) for value in saved):
        return None
    return _move_out(loop, op, saved, repeated)


def cut_after(loop: par.ForOp, inner: par.ForOp) -> par.ForOp:
    """Move an inner loop to a loop of its own. What precedes it must bear repeating in both."""
    first = Builder.before(loop).insert(loop.clone())
    position = list(loop.body.ops).index(inner)
    for op in reversed(list(first.body.ops)[position + 1 : -1]):
        erase(op)
    erase(inner)
    return first


def _is_address_arithmetic(op: Operation) -> bool:
    """Repeating this keeps the strides of accesses in view."""
    on_integers = all(map(is_integer, (*op.operand_types, *op.result_types)))
    return isinstance(op, place.WindowOp) or (op.dialect_name() == "arith" and on_integers)


def _move_out(
    loop: par.Loop, stop: Operation, saved: Sequence[SSAValue], repeated: Sequence[Operation] = ()
) -> par.ForOp:
    ops, counter = list(loop.body.ops), loop.body.block.args[0]
    moved = ops[: ops.index(stop)]
    b = Builder.before(loop)
    staged = Variables([_stage(b, loop, value.type) for value in saved])
    with b.parallel_for(b.value(loop.length)) as i:
        pass
    producer = loop.prev_op
    assert isinstance(producer, par.ForOp)
    producer.space = loop.space
    end = terminator(producer.body)
    move_before(end, *moved)
    substitute(producer, {counter: i.ssa})
    with b.at(Builder.before(end).point):
        staged[i] = b.values(saved)
    if isinstance(loop, par.ForOp) and can_fault(producer.body):
        _require_finished(producer, loop)

    with b.at(Builder.before(stop).point):
        copies: dict[SSAValue, SSAValue] = {i.ssa: counter}
        copies.update(zip(saved, unwrap(staged[b.value(counter)]), strict=True))
        for op in repeated:
            b.copy(op, copies)
    substitute(loop.body, copies)
    for op in reversed(repeated):
        if not op.results[0].uses:
            erase(op)
    return producer


def _require_finished(producer: par.ForOp, loop: par.ForOp) -> None:
    """Only the first fault is reported, so nobody sees this one."""
    b = Builder.before(producer)
    finished = _stage(b, loop, i1, zeroed=True)
    with b.at(Builder.before(terminator(producer.body)).point):
        finished[b.value(producer.body.block.args[0])] = 1
    assert loop.body.block.first_op is not None
    with b.at(Builder.before(loop.body.block.first_op).point):
        flag = finished[b.value(loop.body.block.args[0])]
        b.insert(check.ThatOp(flag.ssa, "an earlier kernel faulted", at=b.source_location))


def _stage(b: Builder, loop: par.Loop, type_: Attribute, *, zeroed: bool = False) -> Memory:
    """A value for each iteration, in a new buffer that lives until the loop has ended."""
    buffer = b.alloc(b.max(b.value(loop.length), 0), type_, zeroed=zeroed)
    Builder.after(loop).insert(place.ReleaseOp(buffer.ssa))
    return b.acquire(buffer, Access.READWRITE if zeroed else Access.WRITE, Space.DEVICE)
