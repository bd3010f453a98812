"""Races in words: one for each pair of source lines, in the order of those lines."""

import re
from collections.abc import Iterable

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import fa, ffi, par, place, rec
from gpuopt.dialects.locations import position_of
from gpuopt.interpreter.races.detector import Race
from gpuopt.interpreter.races.order import Actor
from gpuopt.interpreter.races.shadow import Access, Kind
from gpuopt.support.errors import Error, RunError
from gpuopt.support.source import Position

MOST_REPORTED = 20
_MOST_LEVELS = 3
"""Of the tasks around an access."""
_NOWHERE = Position("", 0, 0)
_MEMBER = re.compile(r"(?:.*(::|\.))(\w+)")
"""A `kind` that ends in the name of a variable, or of a field."""


class Note(Error):
    """A second place that an error is about."""

    severity = "note"


def report(races: Iterable[Race], fault: RunError | None) -> RunError:
    """There must be a race. A fault comes last, since a race may be its cause."""
    by_lines: dict[tuple[tuple[str, int], ...], Race] = {}
    for race in sorted(map(_in_source_order, races), key=_rank):
        by_lines.setdefault((_place(race.first)[:2], _place(race.second)[:2]), race)
    found = [by_lines[lines] for lines in sorted(by_lines)]
    messages = [message for race in found[:MOST_REPORTED] for message in _messages(race)]
    if more := len(found[MOST_REPORTED:]):
        messages.append(Note(f"{more} more {'pair' if more == 1 else 'pairs'} of lines also race"))
    first, *others = messages
    error = RunError(first.message, first.position)
    error.others = [*others, fault] if fault else others
    return error


def _place(access: Access) -> Position:
    return position_of(access.site.op) or _NOWHERE


def _in_source_order(race: Race) -> Race:
    if _place(race.first) <= _place(race.second):
        return race
    return race._replace(first=race.second, second=race.first)


def _rank(race: Race) -> tuple[object, ...]:
    """Of those on the same lines, the one to show. A line that reads and writes shows its write."""
    reads = sum(access.site.kind is Kind.READ for access in race[:2])
    return reads, _place(race.first), _place(race.second)


def _messages(race: Race) -> list[Error]:
    first, second = race.first, race.second
    locked = [bool(access.locks) for access in (first, second)]
    if first.locks and second.locks:
        verdict = "with no lock that keeps the two apart"
    elif any(locked):
        verdict = "and only one of the two holds a lock"
    else:
        verdict = "and nothing orders the two"
    return [
        RunError(f"data race: {_deed(first, race.record)}", position_of(first.site.op)),
        Note(f"{_deed(second, race.record)}, {verdict}", position_of(second.site.op)),
    ]


def _deed(access: Access, record: int) -> str:
    who = _who(access.task.actor, _place(access))
    return f"{who} {access.site.kind.value} {_what(access, record)}"


# ---- Who ----


def _who(actor: Actor | None, seen_from: Position) -> str:
    levels = []
    while actor is not None and (op := actor.op) is not None:
        numbers, actor = [*actor.numbers], actor.outer
        while actor and _is_one_nest(op, actor.op):
            assert actor.op is not None
            op, numbers, actor = actor.op, [*actor.numbers, *numbers], actor.outer
        levels.append(_level(op, numbers, seen_from))
    shown = levels[:_MOST_LEVELS] + ["..."] * (len(levels) > _MOST_LEVELS)
    inner, *outer = shown or ["the main task"]
    return f"{inner} (in {', in '.join(outer)})" if outer else inner


def _is_one_nest(inner: Operation, outer: Operation | None) -> bool:
    if not (isinstance(inner, par.ForOp) and isinstance(outer, par.ForOp)):
        return False
    return position_of(inner) == position_of(outer)


def _level(op: Operation, numbers: list[int], seen_from: Position) -> str:
    at = position_of(op)
    if at is None:
        where = ""
    elif at.file == seen_from.file:
        where = f" on line {at.line}"
    else:
        where = f" at {at.file}:{at.line}"
    match op:
        case par.GroupsOp():
            rank = len(numbers) // 2
            return f"work-item {_point(numbers[rank:])} of group {_point(numbers[:rank])}"
        case par.WavefrontOp():
            return f"point {_point(numbers)}"
        case par.SpawnOp():
            return f"task {numbers[0]} of the spawn{where}"
        case par.TaskOp():
            return f"task {numbers[0]}{where and ' made'}{where}"
        case fa.ForAllOp():
            return f"thread {numbers[0]} of the launch{where}"
    return f"iteration {_point(numbers)} of the loop{where}"


def _point(numbers: list[int]) -> str:
    return str(numbers[0]) if len(numbers) == 1 else str(tuple(numbers))


# ---- What ----


def _what(access: Access, record: int) -> str:
    op, part = access.site.op, access.part
    if isinstance(op, (ffi.LoadOp, ffi.StoreOp, ffi.CallOp)):
        return _within(part, "what a pointer leads to")
    if isinstance(op, (place.Field, place.CopyOp, place.FreeOp, place.IsFreedOp)):
        return _field(op, part, record)
    if isinstance(part, tuple):
        return _variable(op, part[1:])
    memory = next(x for x in op.operands if isinstance(x.type, (MemRefType, place.BufferType)))
    name, is_punned = _array(memory)
    return _within(part, name) if is_punned else f"element {part.start // len(part)} of {name}"


def _within(part: range | tuple[int, ...], whole: str) -> str:
    if isinstance(part, tuple):
        return whole
    span = f"byte {part.start}" if len(part) == 1 else f"bytes {part.start} to {part[-1]}"
    return f"{span} of {whole}"


def _array(memory: SSAValue) -> tuple[str, bool]:
    """Its name, and whether it is seen as another type than it has."""
    is_punned, name = False, None
    while isinstance(source := memory.owner, (place.WindowOp, place.AcquireOp)):
        if memory.name_hint and isinstance(source, place.WindowOp):
            name = name or f"the buffer behind '{memory.name_hint}'"
        name = name or _quoted(memory)
        is_punned |= place.element_of(memory) != place.element_of(source.operands[0])
        memory = source.operands[0]
    return name or _quoted(memory) or "an array", is_punned


def _field(op: Operation, part: range | tuple[int, ...], record: int) -> str:
    handle, (own, is_member) = op.operands[0], _named_by_kind(op)
    if isinstance(handle.owner, place.LoadOp):
        holder = _named_by_kind(handle.owner)[0] or _quoted(handle.owner.buffer)
    else:
        holder = None
    if own and not is_member:
        return own
    if isinstance(op, place.CopyOp):
        return f"all of {holder or 'a vector'}"
    if variable := _quoted(handle):
        whole = variable
    elif isinstance(part, range) and _is_indexed(op):
        whole = f"element {part.start // record} of {holder or 'a vector'}"
    else:
        whole = f"what {holder or 'a ref'} leads to"
    return f"the field {own} of {whole}" if own else whole


def _is_indexed(op: Operation) -> bool:
    """Whether its buffer is a vector, whose length is looked at. What a ref leads to has none."""
    return any(isinstance(use.operation, place.CountOp) for use in op.operands[0].uses)


def _named_by_kind(op: Operation) -> tuple[str | None, bool]:
    """The name, if there is one, and whether it is a field's."""
    match = _MEMBER.fullmatch(op.kind.data) if isinstance(op, place.Field) else None
    return (f"'{match[2]}'", match[1] == ".") if match else (None, False)


def _variable(op: Operation, indices: tuple[int, ...]) -> str:
    source: object = op
    value = op.operands[0]
    while isinstance(source, (fa.ExtractOp, fa.UpdateOp, fa.LengthOp, rec.LoadOp, rec.StoreOp)):
        value = source.operands[0]
        source = value.owner
    what = _quoted(value) or ("an array" if indices else "a variable")
    for index in indices:
        what = f"the length of {what}" if index < 0 else f"element {index} of {what}"
    return what


def _quoted(value: SSAValue) -> str | None:
    return value.name_hint and f"'{value.name_hint}'"
