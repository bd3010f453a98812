"""Storing the elements that a loop produces, when they may be arrays themselves."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, Region

from gpuopt.dialects import fa, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.ranges import MOST_ROUNDED, Ranges
from gpuopt.passes.memory.array_values import Item, as_view
from gpuopt.passes.memory.growth import Appender
from gpuopt.passes.memory.views import (
    ENTRY,
    Dense,
    Ragged,
    View,
    allocate,
    set_entry,
    size,
    with_rows,
)
from gpuopt.passes.rewriting import defined_in, detach, erase, find, replace, users
from gpuopt.passes.utils.remarks import remark_in_sequence


def collect(
    b: Builder, op: Operation, length: Value, body: Block, items: Sequence[Item]
) -> list[View]:
    """Insert a loop for `op`, whose `body` computes `items`, and return the arrays of them.

    If rows have a shape that is known before the loop, the array is dense and the loop parallel.
    It is parallel too if they are sure to be short: each then gets room for the longest.
    """
    outputs: list[View | Appender] = []
    for item, type_ in zip(items, op.result_types, strict=False):
        rank, leaf = fa.rank_and_leaf(type_)
        if isinstance(item, Value):
            outputs.append(_store_scalars(b, length, body, item))
        elif isinstance(item, Dense) and all(_hoist(b, extent, body) for extent in item.shape):
            alone = sum(item.buffer.ssa is part.ssa for part in _parts(items)) == 1
            outputs.append(_store_rows(b, length, body, item, may_redirect=alone))
        elif rank == 2 and (most := Ranges().most(item.length.ssa)) <= MOST_ROUNDED:
            assert isinstance(item, Dense)
            outputs.append(_store_short_rows(b, length, body, item, max(most, 0)))
        else:
            outputs.append(appender := Appender.empty(b, rank, leaf))
            with b.inside(body):
                appender.append(as_view(item))
    region = Region(body)
    if not any(isinstance(output, Appender) for output in outputs):
        with b.inside(body):
            b.insert(par.YieldOp())
        b.insert(par.ForOp(length.ssa, region))
    else:
        remark_in_sequence(op, "its rows may differ in length")
        with b.inside(body):
            b.insert(scf.YieldOp())
        keep_on_host(b.insert(scf.ForOp(b.index(0).ssa, length.ssa, b.index(1).ssa, [], region)))
    return [output.finish() if isinstance(output, Appender) else output for output in outputs]


def keep_on_host(loop: Operation) -> None:
    """Rows are appended on the host, so a kernel for each would cost more than it saves."""
    for inner in find(loop, par.Loop):
        inner.space = place.SpaceAttr(place.Space.HOST)


def _parts(items: Sequence[Item]) -> list[Value]:
    return [part for item in items if not isinstance(item, Value) for part in item.parts()]


def _hoist(b: Builder, value: Value, body: Block) -> bool:
    """Try to compute `value` ahead of the loop."""
    op = value.ssa.owner
    if not defined_in(value.ssa, body):
        return True
    if isinstance(op, Block) or op.regions or not is_speculatable(op):
        return False
    if not all(_hoist(b, operand, body) for operand in b.values(op.operands)):
        return False
    b.insert(detach(op))
    return True


def _store_scalars(b: Builder, length: Value, body: Block, element: Value) -> Dense:
    output = allocate(b, [length], element.type)
    memory = b.acquire(output.buffer, Access.WRITE)
    with b.inside(body):
        memory[b.value(body.args[0])] = element
    return output


def _store_rows(b: Builder, length: Value, body: Block, row: Dense, *, may_redirect: bool) -> Dense:
    output = allocate(b, [length, *row.shape], place.element_of(row.buffer.ssa))
    row_size, i = size(b, row.shape), b.value(body.args[0])
    temporary = row.buffer.ssa.owner
    if may_redirect and isinstance(temporary, place.AllocOp) and _is_scratch(temporary, row, body):
        _redirect(temporary, output, i, row_size)
    else:
        with b.inside(body):
            row.copy_to(b, b.acquire(output.buffer, Access.READWRITE), i * row_size)
    return output


def _store_short_rows(b: Builder, length: Value, body: Block, row: Dense, room: int) -> Ragged:
    elements = allocate(b, [length, b.index(room)], place.element_of(row.buffer.ssa), zeroed=True)
    table = allocate(b, [length, b.index(ENTRY)], index).buffer
    entries, memory = b.acquire(table, Access.WRITE), b.acquire(elements.buffer, Access.READWRITE)
    with b.inside(body):
        i = b.value(body.args[0])
        set_entry(entries, i, i * room, row.length, b.index(room))
        row.copy_to(b, memory, i * room)
    return with_rows(b, table, length, Dense(elements.buffer, b.index(0), [length * room]))


def _is_scratch(temporary: place.AllocOp, row: Dense, body: Block) -> bool:
    """Whether the buffer was made in this iteration just to hold this row."""
    return (
        temporary.parent is body
        and row.whole
        and all(isinstance(user, place.AcquireOp) for user in users(temporary.result))
    )


def _redirect(temporary: place.AllocOp, output: Dense, i: Value, row_size: Value) -> None:
    """Build the row where it belongs, which saves a copy and lets the loop run without a heap."""
    for acquire in users(temporary.result):
        b = Builder.before(acquire)
        memory = b.acquire(output.buffer, Access.READWRITE)
        start = b.value(i.ssa) * row_size
        replace(acquire, b.insert(place.WindowOp(memory.ssa, start.ssa)).results)
    if temporary.zeroed:
        whole = output.buffer.ssa.owner
        assert isinstance(whole, place.AllocOp)
        whole.zeroed = UnitAttr()
    erase(temporary)
