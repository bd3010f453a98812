"""Variables that need no memory: nothing but loads and stores names them, and they cannot race.

A front end such as Polycute's makes a buffer for every variable. Most could as well be a list of
their fields, on which none of the rules of `place` can be broken.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.types import byte_width
from gpuopt.interpreter.scalars import blank

_IN_THE_SAME_TASK = (
    *(scf.IfOp, scf.ForOp, scf.WhileOp, check.GuardOp),
    *(par.SyncOp, par.AtomicOp, par.LockedOp, par.ReleaseOp, par.TakeOp),
)


class PlainVariable(NamedTuple):
    initial: list[Any]
    fields: dict[Operation, int]
    """Which of those each load and store touches."""


def plain_variable(new: place.NewOp) -> PlainVariable | None:
    if new.unset or _constant(new.count) != 1:
        return None
    touched: dict[Operation, tuple[int, Attribute]] = {}
    for use in new.result.uses:
        op = use.operation
        if use.index or not isinstance(op, (place.LoadOp, place.StoreOp)):
            return None
        if (start := _start(op, new.layout)) is None:
            return None
        touched[op] = start, op.field_type
    fields = list(dict.fromkeys(touched.values()))
    if _overlap(fields) or _may_race(new, list(touched)):
        return None
    numbers = {field: number for number, field in enumerate(fields)}
    initial = [blank(type_) for _, type_ in fields]
    return PlainVariable(initial, {op: numbers[field] for op, field in touched.items()})


def _constant(value: SSAValue) -> int | None:
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
        return op.value.value.data
    return None


def _start(op: place.Field, layout: place.LayoutAttr) -> int | None:
    """The first byte of its field, if the record certainly has such a field."""
    position, size = _constant(op.index), op.field_bytes
    if position is None or not 0 <= position < layout.size.data // size:
        return None
    start = position * size
    is_handle = start - start % place.HANDLE_BYTES in layout.handles
    return start if is_handle == (op.field_type == place.records) else None


def _overlap(fields: list[tuple[int, Attribute]]) -> bool:
    end = 0
    for start, type_ in sorted(fields, key=lambda field: field[0]):
        if start < end:
            return True
        end = start + (place.HANDLE_BYTES if type_ == place.records else byte_width(type_))
    return False


def _may_race(new: place.NewOp, accesses: list[Operation]) -> bool:
    """Unless it stays in its task, or has had all its stores before another task can start."""
    if all(isinstance(op, _IN_THE_SAME_TASK) for each in accesses for op in _around(each, new)):
        return False
    stores = {op for op in accesses if isinstance(op, place.StoreOp)}
    op = new.next_op
    while stores and op is not None and not op.regions:
        stores.discard(op)
        op = op.next_op
    return bool(stores)


def _around(access: Operation, new: Operation) -> Iterator[Operation]:
    """The ops that hold the access, but not the variable."""
    op, region = access, new.parent_region()
    while op.parent_region() is not region and (parent := op.parent_op()) is not None:
        yield (op := parent)
