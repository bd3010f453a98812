"""Python's expressions."""

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl import arithmetic, buffers, calls, closures, loans, operators, sequences
from gpuopt.frontends.dfssl.comprehensions import Comprehension
from gpuopt.frontends.dfssl.conversions import as_number, as_text, staged
from gpuopt.frontends.dfssl.definitions import Function, record
from gpuopt.frontends.dfssl.flow import Way
from gpuopt.frontends.dfssl.names import FunctionNode
from gpuopt.frontends.dfssl.outside import revive
from gpuopt.frontends.dfssl.patterns import UNASSIGNED
from gpuopt.frontends.dfssl.stager import Stager, quoted
from gpuopt.frontends.dfssl.types import BOOL
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    TRUE,
    Builtin,
    Items,
    Leaf,
    Perhaps,
    Staged,
    Table,
    Text,
    Unordered,
    Unusable,
    constant,
)
from gpuopt.frontends.dfssl.views import View
from gpuopt.frontends.kit.branches import inverse

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_MOST_PARTS = 1 << 18
_REDUCED = "(reduced)"
_UNSUPPORTED: dict[type[ast.AST], str] = {
    ast.Await: "'await'",
    ast.Yield: "'yield'",
    ast.YieldFrom: "'yield'",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.DictComp: "a dict comprehension",
    ast.Slice: "a slice here",
}
_REDUCTIONS = ("sum", "min", "max", "any", "all", "math.prod", "Text:join", "String:join")
"""A list that is made for one of these may have any length."""


def _is_reduction(callee: Staged) -> bool:
    return isinstance(callee, Builtin) and callee.name in _REDUCTIONS


class Expressions(Stager):
    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        with self.b.located(self.definition.source.position(node)), self.within(node):
            yield

    def call(
        self, callee: Staged, arguments: Sequence[Staged], named: Mapping[str, Staged] = {}
    ) -> Staged:
        return calls.call(self, callee, arguments, named)

    def evaluate(self, node: ast.expr) -> Staged:
        with self.at(node):
            value = self.compute(node)
            if value.bulk > _MOST_PARTS:
                raise self.error(f"this holds more values than the limit of {_MOST_PARTS}")
            return self.usable(value, quoted(node)) if isinstance(value, Unusable) else value

    def compute(self, node: ast.expr) -> Staged:
        match node:
            case ast.Constant(None):
                return NONE
            case ast.Constant(int(number) | float(number)):
                return constant(number)
            case ast.Constant(str(text)):
                return Text(text)
            case ast.Name(name):
                return self._read(name)
            case ast.Attribute(owner, name):
                return calls.attribute_of(self, self.evaluate(owner), name)
            case ast.Subscript(owner, key):
                return self.index(self.evaluate(owner), key, quoted(owner))
            case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
                x, y = self.evaluate(left), self.evaluate(right)
                return operators.binary(self, SYMBOLS[type(op)], x, y)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return staged(self.condition(node), BOOL)
            case ast.UnaryOp(op, operand):
                symbol = SYMBOLS[type(op)]
                x = as_number(self.b, self.evaluate(operand), f"the operand of '{symbol}'")
                return arithmetic.unary(self.b, symbol, x)
            case ast.BoolOp(op, operands):
                return self._first_decisive(operands, isinstance(op, ast.Or))
            case ast.IfExp(test, then, otherwise):
                arms = partial(self.evaluate, then), partial(self.evaluate, otherwise)
                return self.choose(self.condition(test), *arms)
            case ast.NamedExpr(target, value):
                self.assign(target, result := self.evaluate(value))
                return result
            case ast.Tuple(items) | ast.List(items):
                return Items(tuple(self._spread(items)), isinstance(node, ast.List))
            case ast.Dict(keys, values):
                return self._table(keys, values)
            case ast.ListComp():
                return Items(tuple(Comprehension(self, node).unrolled()), True)
            case ast.GeneratorExp():
                return Comprehension(self, node).generator()
            case ast.Lambda():
                return self.function(node)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(pieces):
                return self.call(Builtin("(join)"), list(map(self.evaluate, pieces)))
            case ast.FormattedValue(value, conversion, spec):
                shown = self.evaluate(value), Text("" if conversion < 0 else chr(conversion))
                spec = spec or ast.copy_location(ast.Constant(""), node)
                return self.call(Builtin("(format)"), [*shown, self.evaluate(spec)])
        raise self.error(f"a program cannot have {_UNSUPPORTED.get(type(node), quoted(node))}")

    def _read(self, name: str) -> Staged:
        if isinstance(held := self.variables.get(self.definition.key(name)), Perhaps):
            self.b.check(operators.truth(self, held.is_assigned), f"'{name}' has not been assigned")
            return held.number
        if held is not None:
            loans.require_lasting(self, held, f"'{name}'")
            return held
        if self.definition.is_variable(name):
            return UNASSIGNED
        return revive(self, self.definition.source.names.get(name, ["unusable", "is not defined"]))

    def index(self, owner: Staged, key: ast.expr, title: str) -> Staged:
        if not isinstance(key, ast.Slice):
            return operators.subscript(self, owner, self.evaluate(key), title)
        ends = (self.evaluate(end) if end else NONE for end in (key.lower, key.upper, key.step))
        return operators.sliced(self, owner, *ends)

    def function(self, node: FunctionNode) -> Function:
        defaults = {name: self.evaluate(x) for name, x in closures.default_nodes(node.args)}
        return Function(self.definition.nested(node), record(defaults))

    def _spread(self, nodes: Sequence[ast.expr]) -> Iterator[Staged]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from sequences.items_of(self, self.evaluate(node.value))
            else:
                yield self.evaluate(node)

    def _table(self, keys: Sequence[ast.expr | None], values: Sequence[ast.expr]) -> Table:
        first: dict[Hashable, Staged] = {}
        held: dict[Staged, Staged] = {}
        for key, value in zip(keys, values, strict=True):
            entries = {self.evaluate(key): self.evaluate(value)} if key else self._entries(value)
            for known, item in entries.items():
                if any(isinstance(part, Leaf) for part in known.walk()):
                    raise self.error(
                        "the keys of a dict must be known when the program is compiled"
                    )
                held[first.setdefault(operators.hashed(known), known)] = item
        return Table(tuple(held), tuple(held.values()))

    def _entries(self, node: ast.expr) -> dict[Staged, Staged]:
        if not isinstance(table := self.evaluate(node), Table):
            raise self.error(f"'**' takes a dict, not {table}")
        return dict(zip(table.keys, table.values, strict=True))

    # ---- Conditions ----

    def condition(self, node: ast.expr) -> Value:
        """Its truth. The operands of `and` and `or` need not then have a type in common."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return inverse(self.b, self.condition(operand))
            case ast.BoolOp(op, operands):
                is_or, holds = isinstance(op, ast.Or), self.condition(operands[0])
                for operand in operands[1:]:
                    holds = self._short_circuit(holds, partial(self.condition, operand), is_or)
                return holds
            case ast.Compare(left, ops, rights):
                with self.at(node):
                    return self._chain(self.evaluate(left), ops, rights)
        value = self.evaluate(node)
        with self.at(node):
            return operators.truth(self, value)

    def _short_circuit(self, first: Value, second: Callable[[], Value], is_or: bool) -> Value:
        arms = [lambda: staged(second(), BOOL), lambda: TRUE if is_or else FALSE]
        return operators.truth(self, self.choose(first, *(arms[::-1] if is_or else arms)))

    def _chain(self, x: Staged, ops: Sequence[ast.cmpop], rights: Sequence[ast.expr]) -> Value:
        op, right = ops[0], rights[0]
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.Set):
            y: Staged = Unordered(tuple(self._spread(right.elts)))
        else:
            y = self.evaluate(right)
        if isinstance(op, ast.In | ast.NotIn):
            holds = operators.contains(self, y, x)
        elif isinstance(op, ast.Is | ast.IsNot):
            holds = operators.identical(self, x, y)
        else:
            holds = operators.compare(self, SYMBOLS[type(op)], x, y)
        holds = ~holds if isinstance(op, ast.NotIn | ast.IsNot) else holds
        if len(ops) == 1:
            return holds
        return self._short_circuit(holds, partial(self._chain, y, ops[1:], rights[1:]), False)

    def _first_decisive(self, operands: Sequence[ast.expr], is_or: bool) -> Staged:
        result = self.evaluate(operands[0])
        for operand in operands[1:]:
            arms = [partial(self.evaluate, operand), partial(self.usable, result, "this")]
            holds = operators.truth(self, self.usable(result, "this"))
            result = self.choose(holds, *(arms[::-1] if is_or else arms))
        return result

    # ---- Calls ----

    def _call(self, node: ast.Call) -> Staged:
        callee = self.evaluate(node.func)
        match node.args:
            case [ast.ListComp() as listed, *rest] if _is_reduction(callee):
                return self._reduce(callee, node, listed, rest)
        return self._apply(callee, node, [], node.args)

    def _reduce(
        self, callee: Staged, node: ast.Call, listed: ast.ListComp, rest: Sequence[ast.expr]
    ) -> Staged:
        """Its items are worked out only as they are needed, unless that order could show."""

        def lazily() -> Staged:
            with self.at(listed):
                generator = Comprehension(self, listed).generator()
            return self._apply(callee, node, [generator], rest)

        others = *rest, *(keyword.value for keyword in node.keywords)
        if all(isinstance(other, ast.Constant) for other in others):
            return lazily()
        arm = self.arm(lambda: self.set(_REDUCED, lazily()))
        after = arm.flow.ways.get(Way.NEXT, {})
        is_kept = all(
            x == self.variables.get(name) for name, x in after.items() if name != _REDUCED
        )
        if is_kept and self.program.only_computes(arm.block):
            arm.splice(self.b)
            self.proceed(arm.flow)
            return self.variables.pop(_REDUCED)
        arm.discard()
        return self._apply(callee, node, [], node.args)

    def _apply(
        self, callee: Staged, node: ast.Call, first: Sequence[Staged], rest: Sequence[ast.expr]
    ) -> Staged:
        arguments = [*first, *(x for argument in rest for x in self._arguments(callee, argument))]
        named: dict[str, Staged] = {}
        for keyword in node.keywords:
            if keyword.arg:
                given = {keyword.arg: self.evaluate(keyword.value)}
            else:
                entries = self._entries(keyword.value).items()
                given = {as_text(self.b, key, "a keyword"): value for key, value in entries}
            if twice := given.keys() & named.keys():
                raise self.error(f"the argument '{min(twice)}' is given twice")
            named |= given
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        is_spread = any(isinstance(argument, ast.Starred) for argument in node.args)
        self.spelling = [receiver, *(() if is_spread else node.args)]
        return self.call(callee, arguments, named)

    def _arguments(self, callee: Staged, node: ast.expr) -> Iterator[Staged]:
        match node:
            case ast.Subscript(owner, key) if callee == Builtin("Task"):
                with self.at(node):
                    named: Staged
                    held, title = self.evaluate(owner), quoted(owner)
                    if isinstance(held, View) and not isinstance(key, ast.Slice):
                        named = buffers.element_view(self, held, self.evaluate(key), title)
                    else:
                        named = self.usable(self.index(held, key, title), quoted(node))
                yield named
            case _:
                yield from self._spread([node])
