"""Which variables a piece of Python assigns and reads, and where their values no longer matter."""

import ast
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

Names: TypeAlias = frozenset[str]
FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda

_known = WeakKeyDictionary[ast.AST, Names]()
"""What each node assigns. An `elif` lies within the one before, and is asked about in its turn."""


def assigned(*nodes: ast.AST) -> Names:
    """In their own scope."""
    for node in nodes:
        if node not in _known:
            _known[node] = _assigned(node)
    return frozenset[str]().union(*(_known[node] for node in nodes))


def _assigned(node: ast.AST) -> Names:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name):
            return frozenset([name])
        case ast.alias(module, name):
            return frozenset([name or module.partition(".")[0]])
        case ast.Lambda():
            return frozenset()
        case ast.comprehension(ifs=tests):
            return assigned(*tests)
    return assigned(*ast.iter_child_nodes(node))


def declared_nonlocal(*nodes: ast.AST) -> Names:
    """In their own scope."""
    own = (node.names for node in nodes if isinstance(node, ast.Nonlocal))
    inner = (
        ast.iter_child_nodes(node)
        for node in nodes
        if not isinstance(node, FunctionNode | ast.expr)
    )
    return frozenset[str]().union(*own, *(declared_nonlocal(*children) for children in inner))


def mentioned(*nodes: ast.AST) -> Names:
    """In any scope."""
    return frozenset(n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name))


def _read(node: ast.AST) -> Names:
    if isinstance(node, ast.AugAssign):
        return mentioned(node)
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return frozenset(n.id for n in names if isinstance(n.ctx, ast.Load))


class _Loop(NamedTuple):
    """What is live where `break` and `continue` go."""

    after: Names = frozenset()
    head: Names = frozenset()


class Liveness:
    """A variable is *dead* where nothing can read its value, so its types need not agree there."""

    def __init__(self, body: Sequence[ast.stmt]):
        self.dead_after: dict[ast.stmt, Names] = {}
        """Of those that a branch or a loop assigns."""
        self.dead_at_head: dict[ast.stmt, Names] = {}
        self.carried: dict[ast.stmt, Names] = {}
        """Those that a loop assigns and that are live at its head, if no function captures them."""
        inner = (n for node in body for n in ast.walk(node) if isinstance(n, FunctionNode))
        self._captured = mentioned(*inner)
        self._live(body, frozenset(), _Loop(), True)

    def _live(self, body: Sequence[ast.stmt], live: Names, loop: _Loop, notes: bool) -> Names:
        """What is live before the statements, given what is after them."""
        for node in reversed(body):
            if notes and isinstance(node, ast.If | ast.For | ast.While):
                self.dead_after[node] = assigned(node) - live - self._captured
            match node:
                case ast.If(test, then, otherwise):
                    arms = (self._live(arm, live, loop, notes) for arm in (then, otherwise))
                    live = _read(test).union(*arms)
                case ast.For() | ast.While():
                    live = self._live_before_loop(node, live, loop, notes)
                case ast.With(items, inner):
                    live = self._live(inner, live, loop, notes).union(*map(_read, items))
                case ast.Break() | ast.Continue():
                    live = loop.after if isinstance(node, ast.Break) else loop.head
                case ast.Return() | ast.Raise():
                    live = _read(node)
                case ast.Assign(targets):
                    live = live - assigned(*targets) | _read(node)
                case _:
                    live |= _read(node)
        return live

    def _live_before_loop(
        self, node: ast.For | ast.While, after: Names, outer: _Loop, notes: bool
    ) -> Names:
        head = self._live(node.orelse, after, outer, notes)
        turn = self._live(node.body, head, _Loop(after, head), False)
        if isinstance(node, ast.For):
            head |= turn - assigned(node.target) | _read(node.target)
        else:
            head |= turn | _read(node.test)
        if notes:
            self._live(node.body, head, _Loop(after, head), True)
            self.dead_at_head[node] = assigned(node) - head - self._captured
            self.carried[node] = assigned(node) & head - self._captured
        return head | _read(node.iter) if isinstance(node, ast.For) else head
