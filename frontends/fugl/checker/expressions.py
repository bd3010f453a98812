"""From the syntax tree to the typed tree. An expression with an error is reported, then ignored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from gpuopt.frontends.fugl import core, syntax, types
from gpuopt.frontends.fugl.checker import operators
from gpuopt.frontends.fugl.checker.calls import Calls
from gpuopt.frontends.fugl.checker.coercion import coerce, common_type, discard, settle
from gpuopt.frontends.fugl.checker.program import Fatal, Program
from gpuopt.frontends.fugl.core import Expression, Instance, Variable
from gpuopt.frontends.fugl.modules import Declared, Member, Namespace
from gpuopt.frontends.fugl.types import BOOL, INT64, VOID, Type
from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.kit.scopes import Scopes
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_THREAD = ("threadID", "threadCount", "blockID", "blockSize", "localID")
_FOREIGN = {
    "return": "the value of a block is that of its last expression",
    "not": "write '!'",
    "var": "write 'let mutable'",
}


def check(top: Namespace, diagnostics: Diagnostics) -> list[Instance]:
    program = Program(top, _check_body)
    try:
        program.check_all()
    except Fatal as error:
        raise CompileError(error.message, error.position) from None
    for instance in program.instances.values():
        if instance.declared is top.main and (complaint := _unfit_for_main(instance)):
            program.report(complaint, instance.declared.syntax.position)
    # A mistake in a generic function comes up once for each instance.
    first = {at: text for text, at in reversed(program.errors)}
    for position in sorted(first, key=lambda at: at or ("", 0, 0)):
        diagnostics.error(first[position], position)
    return list(program.instances.values())


def _unfit_for_main(instance: Instance) -> str | None:
    rule = "main must be 'func main(-> Void)' or 'func main(-> Int)'"
    if instance.parameters or instance.is_gpu or instance.types:
        return rule
    fits = instance.result in (VOID, types.INT) or types.is_unknown(instance.result or VOID)
    return None if fits else f"{rule}, but this one returns {instance.result}"


def _check_body(program: Program, instance: Instance) -> Expression:
    node = instance.declared.syntax
    assert isinstance(node, syntax.Function) and node.body is not None
    checker = _Checker(program, instance.declared.home, instance.types)
    return checker.body(instance.parameters, node.body, instance.result)


class _Launcher(NamedTuple):
    """`gpu(n).name`, where no member stands for `for`."""

    threads: Expression
    member: Member | None


class _Checker:
    def __init__(
        self,
        program: Program,
        home: Namespace,
        meanings: dict[str, Type],
        pinned: Position | None = None,
    ):
        self.program, self.home, self.meanings, self.pinned = program, home, meanings, pinned
        self.scope: Scopes[Variable] = Scopes()
        self.calls = Calls(program, self._expand)

    def _expand(
        self, function: Declared, meanings: dict[str, Type], given: Sequence[Variable], at: Position
    ) -> Expression:
        assert isinstance(function.syntax, syntax.Function) and function.syntax.body is not None
        checker = _Checker(self.program, function.home, meanings, at)
        return checker.body(given, function.syntax.body, None)

    def at(self, node: syntax.Node) -> Position:
        return self.pinned or node.position

    def attempt(self, node: syntax.Node, build: Callable[[], Expression]) -> Expression:
        try:
            return build()
        except CompileError as error:
            self.program.recover(error)
            return core.invalid(self.at(node))

    def resolve(self, node: syntax.Type | None) -> Type | None:
        return self.program.annotations.resolve(node, self.home, self.meanings) if node else None

    def body(
        self, parameters: Sequence[Variable], node: syntax.Block, result: Type | None
    ) -> Expression:
        with self.scope.nested():
            self.scope.update({parameter.name: parameter for parameter in parameters})
            return self.expecting(node, result)

    def expecting(self, node: syntax.Node, type_: Type | None) -> Expression:
        """With no type, it must have one of its own."""
        value = self.expression(node)
        return self.attempt(node, lambda: settle(value) if type_ is None else coerce(value, type_))

    def expression(self, node: syntax.Node) -> Expression:
        return self.attempt(node, lambda: self._expression(node, self.at(node)))

    def _expression(self, node: syntax.Node, at: Position) -> Expression:
        match node:
            case syntax.Literal():
                return _literal(node.value, at)
            case syntax.Unary(operator="-", operand=syntax.Literal(value=int() | float() as value)):
                return operators.number(-value, at)
            case syntax.Unary():
                return operators.unary(node.operator, self.expression(node.operand), at)
            case syntax.Infix():
                first, *rest = map(self.expression, node.operands)
                pairs = zip(node.operators, rest, strict=True)
                return operators.infix(
                    first, [(t.kind, self.pinned or t.position, x) for t, x in pairs]
                )
            case syntax.Array():
                elements = list(map(self.expression, node.elements))
                element = common_type(elements, "the elements of this array")
                return core.ArrayLiteral(at, types.Array(element), _all_as(elements, element))
            case syntax.Tuple():
                return self.tuple(node, at)
            case syntax.Block():
                items = [self.expecting(item, VOID) for item in node.items[:-1]]
                items += map(self.expression, node.items[-1:])
                return core.Block(at, items[-1].type if items else VOID, items)
            case syntax.If():
                return self.conditional(node, at)
            case syntax.Let():
                with self.scope.nested():
                    variables = list(map(self.binding, node.bindings))
                    return core.let(variables, self.expression(node.body), at)
            case syntax.Assign():
                return self.assign(self.reference(node.target), node.value, at)
            case syntax.Lambda():
                return self.function(node, at)
            case syntax.Call():
                return self.call(node, at)
        return self.as_value(self.meaning(node), at)

    def tuple(self, node: syntax.Tuple, at: Position) -> Expression:
        self.program.annotations.require_distinct(node.fields)
        values = [self.expression(field.value) for field in node.fields]
        type_ = types.Tuple(tuple(f.name for f in node.fields), tuple(v.type for v in values))
        self.program.annotations.require_modest(type_, at)
        return core.Construct(at, type_, values)

    def conditional(self, node: syntax.If, at: Position) -> Expression:
        conditions = [self.expecting(condition, BOOL) for condition, _ in node.arms]
        blocks = [*(block for _, block in node.arms), node.otherwise or syntax.Block(at, [])]
        branches = list(map(self.expression, blocks))
        if any(branch.type is VOID for branch in branches):
            return core.If(at, VOID, conditions, list(map(discard, branches)))
        type_ = common_type(branches, "the branches of this 'if'")
        return core.If(at, type_, conditions, _all_as(branches, type_))

    def binding(self, node: syntax.Binding) -> Variable:
        """`let x = e` assigns if `x` is mutable, and then binds nothing that can be named."""
        outer, at = self.scope.get(node.name), self.at(node)
        if outer and outer.mutable and node.type is None and not node.mutable:
            target = core.Reference(at, outer.declared, outer)
            return Variable("", VOID, value=self.assign(target, node.value, at))
        type_ = self.resolve(node.type)
        value = self.expecting(node.value, type_)
        if value.type is VOID:
            self.program.report(f"this is Void, so '{node.name}' has no value", value.position)
        elif node.mutable and type_ is None and types.has_nothing(value.type):
            self.program.report(f"declare the type of '{node.name}', since it starts empty", at)
            type_ = types.UNKNOWN
        self.program.annotations.require_modest(value.type, at)
        self.scope[node.name] = Variable(node.name, type_ or value.type, node.mutable, value)
        return self.scope[node.name]

    def assign(self, target: Expression, value: syntax.Node, at: Position) -> Expression:
        if not isinstance(target, core.Reference):
            self.expression(value)
            return Expression(at, VOID)
        return core.Assign(at, VOID, [self.expecting(value, target.variable.type)], target.variable)

    def function(self, node: syntax.Lambda, at: Position) -> Expression:
        taken = self.program.annotations.parameters(node.parameters, self.home, self.meanings)
        parameters = list(map(Variable.parameter, (p.name for p in node.parameters), taken))
        result = self.resolve(node.result)
        body = self.body(parameters, node.body, result)
        type_ = types.Function(taken, result or body.type)
        return core.Lambda(at, type_, parameters, body, is_inferred=result is None)

    # ---- Names ----

    def meaning(self, node: syntax.Node) -> Expression | Member | _Launcher:
        at = self.at(node)
        match node:
            case syntax.Name(name="gpu"):
                raise CompileError("'gpu' starts gpu(threads), or gpu.threadID and its kin", at)
            case syntax.Name(name=name) if variable := self.scope.get(name):
                return core.Local(at, variable.type, variable)
            case syntax.Name(name=name):
                return self.declared(name, at)
            case syntax.Member(owner=syntax.Name(name="gpu"), name=name):
                if name not in _THREAD:
                    raise self.missing(f"there is no gpu.{name}", name, _THREAD, at)
                return core.Thread(self.at(node.owner), INT64, name)
            case syntax.Member():
                return self.member(self.meaning(node.owner), node.name, at)
        return self.expression(node)

    def declared(self, name: str, at: Position) -> Member:
        if found := self.home.find(name):
            return found
        if name in _FOREIGN:
            raise CompileError(f"FuGL has no '{name}': {_FOREIGN[name]}", at)
        known = chain(*self.scope.maps, self.home.visible(), ("true", "false"))
        raise self.missing(f"'{name}' is not declared", name, known, at)

    def missing(self, message: str, name: str, known: Iterable[str], at: Position) -> CompileError:
        return CompileError(message + self.program.suggest(name, known), at)

    def member(
        self, owner: Expression | Member | _Launcher, name: str, at: Position
    ) -> Expression | Member | _Launcher:
        match owner:
            case Namespace(prefix, _, members):
                if name not in members:
                    raise self.missing(f"'{prefix}{name}' is not declared", name, members, at)
                return members[name]
            case _Launcher(count, Namespace() as namespace):
                inner = self.member(namespace, name, at)
                assert isinstance(inner, (Namespace, Declared))
                return _Launcher(count, inner)
            case Expression(type=types.Basic.GPU):
                return _Launcher(owner, None if name == "for" else self.declared(name, at))
        value = self.as_value(owner, at)
        if value.type is types.UNKNOWN:
            return value
        names = value.type.names if isinstance(value.type, (types.Record, types.Tuple)) else ()
        if name not in names:
            raise self.missing(f"{value.type} has no field '{name}'", name, names, at)
        number = names.index(name)
        return core.Field(at, types.parts(value.type)[number], [settle(value)], number)

    def as_value(self, meaning: Expression | Member | _Launcher, at: Position) -> Expression:
        if isinstance(meaning, Namespace):
            raise CompileError(f"'{meaning.prefix[:-1]}' is a namespace, not a value", at)
        if isinstance(meaning, _Launcher):
            raise CompileError("a launch needs all its arguments, in parentheses", at)
        return self.calls.partial(meaning, [], at) if isinstance(meaning, Declared) else meaning

    def reference(self, node: syntax.Node, *, elements: bool = False) -> Expression:
        """A mutable variable; or with `elements`, `get(...)` of one."""

        def build() -> Expression:
            at = self.at(node)
            value = self.expression(node)
            path: list[Expression] = []
            type_ = value.type
            while elements and (read := _element_read(value)):
                value, path = read[0], [read[1], *path]
            if core.is_invalid(value):
                return value
            if not (isinstance(value, core.Local) and value.variable.mutable):
                raise CompileError(_why_unchangeable(value), at)
            return core.Reference(at, types.Mutable(type_), value.variable, path)

        return self.attempt(node, build)

    # ---- Calls ----

    def call(self, node: syntax.Call, at: Position) -> Expression:
        if isinstance(node.function, syntax.Name) and node.function.name == "gpu":
            if len(node.arguments) != 1:
                raise CompileError("gpu(...) takes one argument, the number of threads", at)
            return core.Primitive(at, types.GPU, [self.expecting(node.arguments[0], INT64)], "gpu")
        try:
            meaning = self.meaning(node.function)
        except CompileError as error:
            self.program.recover(error)
            meaning = core.invalid(at)
        match meaning:
            case Expression(type=types.Basic.UNKNOWN):
                self.arguments(node, None)
                return meaning
            case _Launcher(count, None):
                return self.calls.launch_for(count, self.arguments(node, None), at)
            case _Launcher(count, Declared() as kernel):
                return self.calls.launch(count, kernel, self.arguments(node, kernel), at)
            case core.Generic() if len(node.arguments) == meaning.arity:
                arguments = [self.expecting(argument, None) for argument in node.arguments]
                return self.calls.call(meaning.resolve([x.type for x in arguments]), arguments, at)
        target = meaning if isinstance(meaning, Declared) else settle(self.as_value(meaning, at))
        return self.calls.call(target, self.arguments(node, target), at)

    def arguments(
        self, node: syntax.Call, target: Declared | Expression | None
    ) -> list[Expression]:
        parameters = self.calls.signature(target).parameters if target else ()
        mutable = {n for n, type_ in enumerate(parameters) if isinstance(type_, types.Mutable)}
        elements = isinstance(target, Declared) and target.in_prelude
        return [
            self.reference(argument, elements=elements)
            if n in mutable
            else self.expression(argument)
            for n, argument in enumerate(node.arguments)
        ]


def _literal(value: bool | int | float | str | bytes, at: Position) -> Expression:
    match value:
        case bool():
            return core.Constant(at, BOOL, int(value))
        case str():
            return core.Constant(at, types.STRING, value)
        case bytes():
            return core.Constant(at, types.CHAR, value[0])
    return operators.number(value, at)


def _all_as(values: Sequence[Expression], type_: Type) -> list[Expression]:
    return [value if value.type == type_ else coerce(value, type_) for value in values]


def _why_unchangeable(value: Expression) -> str:
    if isinstance(value, core.Local):
        return f"'{value.variable.name}' is not mutable, so it cannot be changed"
    if _element_read(value):
        return "only 'set' and 'push' can change an element; change a copy of it, and set that"
    hint = "; a record cannot change, but can be replaced" if isinstance(value, core.Field) else ""
    return f"only a mutable variable can be changed{hint}"


def _element_read(value: Expression) -> Sequence[Expression] | None:
    """The array and the index, if this is a `get`."""
    value = value.operands[0] if isinstance(value, core.DeviceOnly) else value
    return value.operands if isinstance(value, core.Primitive) and value.name == "get" else None
