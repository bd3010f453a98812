"""Which function calls which. Every call is inlined, so there must be an end to that."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuopt.frontends.opencl import core
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position

MOST_INLINED = 200_000
"""How many expressions and statements the copies of functions may add to one kernel."""
_DEEPEST = 4 * MAX_NESTING
"""One level of nesting in the text is a few in the tree."""


class _Call(NamedTuple):
    callee: core.Function
    position: Position
    depth: int


@dataclass
class Body:
    size: int = 0
    depth: int = 0
    calls: list[_Call] = field(default_factory=list)


class CallGraph:
    def __init__(self) -> None:
        self._bodies: dict[core.Function, Body] = {}
        self._inlined: dict[core.Function, Body] = {}
        self._current = Body()
        self._depth = 0

    @contextmanager
    def within(self, function: core.Function) -> Iterator[None]:
        outer, self._current = self._current, self._bodies.setdefault(function, Body())
        try:
            yield
        finally:
            self._current = outer

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth += 1
        self._current.size += 1
        self._current.depth = max(self._current.depth, self._depth)
        try:
            yield
        finally:
            self._depth -= 1

    def note(self, callee: core.Function, position: Position) -> None:
        self._current.calls.append(_Call(callee, position, self._depth))

    def require_inlinable(self, kernel: core.Function) -> None:
        written = sum(body.size for body in self._bodies.values())
        if self._inline([kernel], 0).size > written + MOST_INLINED:
            raise CompileError(
                f"with its calls inlined, '{kernel.name}' grows by more than the limit of "
                f"{MOST_INLINED} expressions",
                kernel.position,
            )

    def _inline(self, path: list[core.Function], depth: int) -> Body:
        """The size and the depth of the last function in `path`, with its calls inlined."""
        if (function := path[-1]) in self._inlined:
            return self._inlined[function]
        own = self._bodies[function]
        whole = Body(own.size, own.depth)
        for callee, at, level in own.calls:
            if callee not in self._bodies:
                raise CompileError(f"'{callee.name}' is declared, but never defined", at)
            if callee in path:
                cycle = " calls ".join(f"'{f.name}'" for f in [*path[path.index(callee) :], callee])
                raise CompileError(f"OpenCL C does not allow recursion: {cycle}", at)
            inner = Body() if depth > _DEEPEST else self._inline([*path, callee], depth + level)
            whole.size += inner.size
            whole.depth = max(whole.depth, level + inner.depth)
            if depth + level + inner.depth > _DEEPEST:
                message = f"these calls and their bodies nest more than {MAX_NESTING} levels deep"
                raise CompileError(message, at)
        self._inlined[function] = whole
        return whole
