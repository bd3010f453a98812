"""Python's statements."""

import ast
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl import buffers, calls, closures, nonlocals, operators, sequences, tasks
from gpuopt.frontends.dfssl.conversions import as_index, verbatim
from gpuopt.frontends.dfssl.expressions import SYMBOLS, Expressions
from gpuopt.frontends.dfssl.flow import RESULT, Flow, Way, threaded
from gpuopt.frontends.dfssl.loops import Loop
from gpuopt.frontends.dfssl.names import assigned
from gpuopt.frontends.dfssl.outside import revive
from gpuopt.frontends.dfssl.paths import Arm
from gpuopt.frontends.dfssl.patterns import NOT_YET
from gpuopt.frontends.dfssl.program import Program, Version
from gpuopt.frontends.dfssl.stager import quoted
from gpuopt.frontends.dfssl.values import NONE, Builtin, Constant, Items, Number, Staged, Text
from gpuopt.frontends.dfssl.views import View

_KEYWORDS: dict[type[ast.AST], str] = {
    ast.AsyncFunctionDef: "async def",
    ast.ClassDef: "class",
    ast.Delete: "del",
    ast.TryStar: "try",
}
"""Those that are not the name of their node."""
_MOST_NESTED_LINKS = 32


def stage(program: Program, version: Version) -> Arm:
    """The body of a function. Its way to the caller's next statement has the result."""
    s = Statements(program, version)

    def body() -> None:
        nonlocals.enter(s)
        s.run(version.definition.body)
        s.return_(NONE)

    return s.arm(lambda: s.dispatch(s.contain(body), {Way.RETURN: lambda: None}))


def _links(node: ast.If) -> list[ast.If]:
    """An `if` and its `elif`s."""
    links = [node]
    while len(rest := links[-1].orelse) == 1 and isinstance(rest[0], ast.If):
        links.append(rest[0])
    return links


class Statements(Expressions):
    def __init__(self, program: Program, version: Version):
        super().__init__(program, version)
        self._liveness = version.definition.liveness
        self._loops: list[ast.stmt] = []

    def run(self, statements: Sequence[ast.stmt]) -> None:
        self.in_turn(partial(self._located, statement) for statement in statements)

    def _located(self, node: ast.stmt) -> None:
        with self.at(node):
            self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case ast.Expr(ast.Call() as value):
                self.compute(value)  # Its results need have no type in common.
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target, value=ast.expr() as value):
                self.assign(target, self.evaluate(value))
            case ast.AugAssign(target, op, value) if type(op) in SYMBOLS:
                self._update(target, SYMBOLS[type(op)], value)
            case ast.If() if len(links := _links(node)) > _MOST_NESTED_LINKS:
                self._long_chain(links)
            case ast.If(test, then, otherwise):
                arms = (partial(self._branch, node, arm) for arm in (then, otherwise))
                self.fork(self.condition(test), *arms)
            case ast.For() | ast.While():
                self._repeat(node)
            case ast.Break():
                self.forget(self._liveness.dead_after[self._loops[-1]])
                self.jump(Way.BREAK)
            case ast.Continue():
                self.forget(self._liveness.dead_at_head[self._loops[-1]])
                self.jump(Way.CONTINUE)
            case ast.Return(result_node):
                self.return_(self.evaluate(result_node) if result_node else NONE)
            case ast.With(items, body):
                self._with(items, body)
            case ast.Assert(test, message):
                self._assert(test, message)
            case ast.Raise(ast.expr() as exception):
                self._raise(exception)
            case ast.Import() | ast.ImportFrom():
                for name in assigned(node):
                    described = self.definition.source.names[f"{ast.unparse(node)}: {name}"]
                    nonlocals.assign(self, name, self.usable(revive(self, described), f"'{name}'"))
            case ast.FunctionDef(name, decorator_list=decorators):
                wrappers = list(map(self.evaluate, decorators))
                function: Staged = self.function(node)
                for wrapper in reversed(wrappers):
                    function = self.call(wrapper, [function])
                nonlocals.assign(self, name, function)
            case ast.Nonlocal(names) if all(map(self.definition.is_variable, names)):
                pass
            case ast.Nonlocal() | ast.Global():
                advice = "return the value, or keep it in a buffer"
                raise self.error(f"a program cannot assign a variable from outside it; {advice}")
            case _:
                keyword = _KEYWORDS.get(type(node), type(node).__name__.lower())
                what = "'@='" if isinstance(node, ast.AugAssign) else f"this '{keyword}' statement"
                raise self.error(f"a program cannot have {what}")

    def return_(self, value: Staged) -> NoReturn:
        result = closures.close(calls.kept(self, value), self.variables)
        nonlocals.leave(self, result)
        self.jump(Way.RETURN, {RESULT: result, **threaded(self.variables)})

    # ---- Assignments ----

    def assign(self, target: ast.expr, value: Staged) -> None:
        with self.at(target):
            match target:
                case ast.Name(name):
                    if isinstance(value, Number):
                        value.value.named(name)
                    nonlocals.assign(self, name, calls.kept(self, value))
                case ast.Tuple(targets) | ast.List(targets):
                    self._unpack(targets, sequences.items_of(self, value))
                case ast.Subscript(owner, key):
                    view = self._target(owner, key)
                    buffers.store(self, view, self.evaluate(key), value, quoted(owner))
                case _:
                    raise self.error(f"a program cannot assign to {quoted(target)}")

    def _target(self, owner: ast.expr, key: ast.expr) -> View:
        held = self.evaluate(owner)
        if isinstance(key, ast.Slice):
            raise self.error("a program cannot assign to a slice; use a loop, or map")
        if sequences.fixed_items(held) is not None:
            raise self.error(f"a program cannot change {held}; use a Buffer")
        return buffers.as_view(self, held, quoted(owner), writes=True)

    def _unpack(self, targets: Sequence[ast.expr], items: list[Staged]) -> None:
        star = next((k for k, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is not None and (spare := len(items) - len(targets) + 1) >= 0:
            items[star : star + spare] = [Items(tuple(items[star : star + spare]), True)]
        if len(items) != len(targets):
            raise self.error(f"cannot unpack {len(items)} values into {len(targets)} targets")
        for target, item in zip(targets, items, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)

    def _update(self, target: ast.expr, symbol: str, operand: ast.expr) -> None:
        if isinstance(target, ast.Subscript):
            view, title = self._target(target.value, target.slice), quoted(target.value)
            position = self.evaluate(target.slice)
            old: Staged = buffers.load(self, view, position, title)
            new = operators.binary(self, symbol, old, self.evaluate(operand))
            return buffers.store(self, view, position, new, title)
        if isinstance(old := self.evaluate(target), Items) and old.is_list:
            raise self.error(f"a program cannot change {old}; use a Buffer")
        return self.assign(target, operators.binary(self, symbol, old, self.evaluate(operand)))

    # ---- Control ----

    def _branch(self, node: ast.stmt, body: Sequence[ast.stmt]) -> None:
        self.run(body)
        self.forget(self._liveness.dead_after[node])

    def _long_chain(self, links: Sequence[ast.If]) -> None:
        """Each branch jumps to the end, so that the tests follow each other and do not nest."""

        def take(body: Sequence[ast.stmt]) -> None:
            self._branch(links[0], body)
            self.jump(Way.TAKEN)

        def attempt(link: ast.If) -> None:
            with self.at(link):
                self.fork(self.condition(link.test), partial(take, link.body))

        pieces = [*(partial(attempt, link) for link in links), partial(take, links[-1].orelse)]
        self.dispatch(self.contain(partial(self.in_turn, pieces)), {Way.TAKEN: lambda: None})

    def _repeat(self, node: ast.For | ast.While) -> None:
        def body(item: Staged | None = None) -> None:
            if isinstance(node, ast.For) and item is not None:
                self.assign(node.target, item)
            self._loops.append(node)
            try:
                self.run(node.body)
            finally:
                self._loops.pop()

        self.variables |= dict.fromkeys(
            sorted(self._liveness.carried[node] - self.variables.keys()), NOT_YET
        )
        otherwise = partial(self._branch, node, node.orelse)
        loop = Loop(self, otherwise, self._liveness.dead_at_head[node])
        if isinstance(node, ast.For):
            sequences.for_each(self, self.evaluate(node.iter), body, loop)
        else:
            loop.repeat(partial(self.condition, node.test), body)

    def _with(self, items: Sequence[ast.withitem], body: Sequence[ast.stmt]) -> None:
        if not items:
            return self.run(body)
        task = self.evaluate(items[0].context_expr)
        if not isinstance(task, tasks.Task):
            raise self.error(f"in a program, 'with' takes Task(buffers)(directions), not {task}")
        if items[0].optional_vars:
            raise self.error("a task has no value to give a name with 'as'")
        for node, message in tasks.misdeeds(self, body):
            with self.at(node):
                raise self.error(message)
        return tasks.run(self, task, body, partial(self._with, items[1:], body))

    # ---- Faults ----

    def _assert(self, test: ast.expr, message: ast.expr | None) -> None:
        holds = self.condition(test)
        if message is None:
            self.b.check(holds, verbatim(f"assertion failed: {ast.unparse(test)}"), 0, 1)
        else:
            self.fork(~holds, partial(self._fail, "assertion failed", [message]))
        if holds.constant == 0:
            self.proceed(Flow())

    def _raise(self, exception: ast.expr) -> None:
        kind, arguments = exception, list[ast.expr]()
        if isinstance(exception, ast.Call):
            kind, arguments = exception.func, exception.args
        if ast.unparse(kind) == "SystemExit":
            self.call(Builtin("exit"), list(map(self.evaluate, arguments)))
        self._fail(ast.unparse(kind), arguments[:1])

    def _fail(self, heading: str, message: Sequence[ast.expr]) -> NoReturn:
        """A fault can show two integers. Any other value is shown as it is spelt."""
        details: list[Value] = []
        text = f"{heading}: " if message else heading
        for whole in message:
            for piece in whole.values if isinstance(whole, ast.JoinedStr) else [whole]:
                node = piece.value if isinstance(piece, ast.FormattedValue) else piece
                match value := self.evaluate(node):
                    case Text(known) | Constant(number=known):
                        text += str(known)
                    case Number() if value.type.is_signed and len(details) < 2:
                        text += f"{{{len(details)}}}"
                        details.append(as_index(self.b, value, "a detail"))
                    case _:
                        text += f"{{{ast.unparse(node)}}}"
        if not details:
            self.fault(verbatim(text), 0, 1)
        self.fault(text, *details)
