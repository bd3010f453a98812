"""Directions, the spans that they declare, and holding a task to those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import TypeAlias

from xdsl.dialects import arith, scf
from xdsl.ir import SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1
from gpuopt.frontends.dfssl.conversions import as_integer, as_text, staged, value_of, verbatim
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.values import FALSE, TRUE, Numeric, Staged, constant
from gpuopt.frontends.dfssl.views import Span, View

Access: TypeAlias = Callable[[Span], Sequence[Value]]
"""Acquires a span, and loads or stores an element of it."""


@dataclass(frozen=True)
class Direction(Staged):
    name: str
    sizes: tuple[Numeric, ...] = ()
    """None for a whole view, a length, or the rows, columns and stride of a tile."""

    def __str__(self) -> str:
        return f"the direction {self.name}"

    @property
    def writes(self) -> bool:
        return self.name != "In"


@builtin("Direction")
def _direction(s: Stager, name: Staged) -> Direction:
    return Direction(as_text(s.b, name, "a direction"))


@builtin("__call__", of=Direction)
def _sized(s: Stager, direction: Direction, *sizes: Staged) -> Direction:
    if direction.sizes or len(sizes) not in (1, 3):
        raise s.error(f"{direction.name} takes a size, or the rows, columns and stride of a tile")
    return replace(direction, sizes=tuple(as_integer(s.b, size, "a size") for size in sizes))


def as_directions(s: Stager, given: Sequence[Staged]) -> tuple[Direction, ...]:
    for x in given:
        if not isinstance(x, Direction):
            raise s.error(f"expected In, Out or InOut, not {x}")
    return tuple(x for x in given if isinstance(x, Direction))


def declared(b: Builder, view: View, direction: Direction) -> Span:
    """Clipped to the view."""
    span, room = replace(view.whole, writes=constant(direction.writes)), value_of(b, view.length)
    sizes = [value_of(b, size) for size in direction.sizes]
    if not sizes or direction.sizes == (view.length,):
        return span
    if len(sizes) == 1:
        return replace(span, length=staged(b.min(b.max(sizes[0], 0), room)))
    rows, columns, stride = sizes
    message = "the rows of a tile cannot have {0} columns and be {1} elements apart"
    b.check(columns <= stride, message, columns, stride)
    is_empty = (rows <= 0) | (columns <= 0) | room.eq(0)
    stride = b.max(stride, 1)
    last_row = b.min(rows - 1, (room - 1) // stride) * stride
    length = b.select(is_empty, 0, last_row + b.min(columns, room - last_row))
    return Span(span.writes, span.start, staged(length), staged(columns), staged(stride))


def as_range(b: Builder, view: View, span: Span) -> par.Range:
    start, length, columns, stride = _bounds(b, span)
    whole = par.Range(view.handle.value.ssa, span.writes != FALSE, start.ssa, length.ssa)
    if not span.is_tile:
        return whole
    rows = b.select(length > 0, (length - 1) // stride + 1, 0)
    return whole._replace(length=columns.ssa, rows=rows.ssa, stride=stride.ssa)


def _bounds(b: Builder, span: Span) -> list[Value]:
    return [value_of(b, x) for x in (span.start, span.length, span.columns, span.stride)]


def permitted(s: Stager, view: View, title: str, *, writes: bool) -> list[Span]:
    """Those of the running task's spans that may allow such an access."""
    if not view.spans:
        raise s.error(f"this task touches {title}, which it does not declare")
    found = [span for span in dict.fromkeys(view.spans) if span.writes != FALSE or not writes]
    if not found:
        raise s.error(f"this task writes {title}, which it declares as In")
    return found if writes else [replace(span, writes=TRUE) for span in found]


def in_span(
    s: Stager, view: View, offset: Value, title: str, access: Access, *, writes: bool
) -> list[Value]:
    """Make an access to an element of the view, in a task.

    Each span has a branch of its own, so that what it acquires is the same in each turn of a loop.
    """
    b, candidates = s.b, permitted(s, view, title, writes=writes)
    if view.whole in candidates:
        return list(access(view.whole))
    verb = "write" if writes else "read"
    message = f"index {{0}} of {verbatim(title)} is outside what this task has declared to {verb}"
    tests = [_tests(b, span, view, offset) for span in candidates]
    if len(candidates) == 1:
        for test in tests[0]:  # One at a time, they can be made before a loop.
            b.check(test, message, offset, 1)
        return list(access(candidates[0]))
    has = [reduce(Value.__and__, each) for each in tests]
    b.check(reduce(Value.__or__, has), message, offset, 1)
    *arms, (_, last) = (
        (partial(b.value, test.ssa), partial(access, span))
        for test, span in zip(has, candidates, strict=True)
    )
    return b.cases(arms, last)


def _tests(b: Builder, span: Span, view: View, offset: Value) -> list[Value]:
    """All of them hold if the span allows the access."""
    start, length, columns, stride = _bounds(b, span)
    distance = offset + (value_of(b, view.start) - start)
    tests = [value_of(b, span.writes), b.in_range(distance, length)]
    return [*tests, b.in_range(distance % stride, columns)] if span.is_tile else tests


def require_within(s: Stager, view: View, span: Span, title: str) -> None:
    """What a task's child declares must lie in one of the task's own spans."""
    if view.spans is None:
        return
    b, writes = s.b, span.writes != FALSE
    candidates = permitted(s, view, title, writes=writes)
    if view.whole in candidates or replace(span, writes=TRUE) in candidates:
        return
    is_inside = value_of(b, span.length) <= 0
    for outer in candidates:
        is_inside |= value_of(b, outer.writes) & _includes(b, outer, span)
    verb = "write" if writes else "read"
    what = f"this range of {verbatim(title)}"
    b.check(is_inside, f"{what} is outside what the task around it has declared to {verb}", 0, 1)


def _includes(b: Builder, outer: Span, inner: Span) -> Value:
    first, room, width, step = _bounds(b, outer)
    start, length, columns, stride = _bounds(b, inner)
    is_between = (start >= first) & (start + length <= first + room)
    if not outer.is_tile:
        return is_between
    spare = width - (start - first) % step
    by_rows = (stride % step).eq(0) & (columns <= spare) & b.constant(inner.is_tile, i1)
    return is_between & (width.eq(step) | (length <= spare) | by_rows)


def granted(b: Builder, value: Staged, ranges: Sequence[tuple[View, Span]]) -> Staged:
    """What it is inside a task with these ranges."""

    def inside(part: Staged) -> Staged | None:
        if not isinstance(part, View):
            return None
        handle = part.handle.value.ssa
        own = [span for view, span in ranges if view.handle.value.ssa is handle]
        for view, span in () if own else ranges:
            if (same := is_same(handle, view.handle.value.ssa)).constant != 0:
                length = b.select(same, value_of(b, span.length), 0)
                own.append(replace(span, length=staged(length)))
        return replace(part, spans=tuple(own))

    @cache
    def is_same(x: SSAValue, y: SSAValue) -> Value:
        """As far as it follows from the choices that they come from, as in `pair[step % 2]`."""
        for one, other in ((x, y), (y, x)):
            if one is not other and (choice := _choice(one)):
                condition, first, second = choice
                return b.select(b.value(condition), is_same(first, other), is_same(second, other))
        return b.constant(x is y, i1)

    return value.transformed(inside)


def _choice(handle: SSAValue) -> Sequence[SSAValue] | None:
    """A condition, and the two earlier handles that it chooses between."""
    if isinstance(op := handle.owner, arith.SelectOp):
        return op.operands
    if not isinstance(op, scf.IfOp):
        return None
    sides = [yielded(region)[op.results.index(handle)] for region in op.regions]
    return None if any(op.is_ancestor(side.owner) for side in sides) else [op.cond, *sides]
