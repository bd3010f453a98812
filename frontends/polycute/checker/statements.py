"""Statements to the typed tree. An error ends its statement, and the next one is checked."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.kit.jumps import Exit
from gpuopt.frontends.polycute import core, syntax, types
from gpuopt.frontends.polycute.checker import operators
from gpuopt.frontends.polycute.checker.calls import Calls
from gpuopt.frontends.polycute.checker.declarations import Declarations
from gpuopt.frontends.polycute.core import Expression, Statement
from gpuopt.frontends.polycute.lowering.constants import constant_value
from gpuopt.frontends.polycute.types import BOOL, INT32, INT64, VOID
from gpuopt.support.errors import CompileError


def check(found: Sequence[syntax.Declaration], diagnostics: Diagnostics) -> core.Program:
    declarations = Declarations(found, diagnostics)
    program = declarations.program
    if declarations.initialisers:
        position = next(iter(declarations.initialisers.values())).position
        program.start = core.Function(position, "<globals>", types.FunctionPointer(VOID, ()))
        _Checker(declarations, program.start).initialise_globals()
    for function, node in declarations.definitions.items():
        with declarations.recovering():
            _Checker(declarations, function).define(node)
    declarations.check_pointers()
    return program


class _Checker(Calls):
    def __init__(self, declarations: Declarations, function: core.Function):
        super().__init__(declarations, function)
        self.recovering = declarations.recovering
        self.around: list[str] = []
        """The loops, switches and spawns that enclose the statement."""
        self.uses_of_name: Counter[str] = Counter()
        self.has_return = False
        self.program.functions.append(function)

    def initialise_globals(self) -> None:
        items, waiting = [], set(self.declarations.initialisers)
        for variable, node in self.declarations.initialisers.items():
            with self.recovering():
                items.append(self.initialise(variable, node))
                for read in (x for x in core.walk(items[-1]) if isinstance(x, core.Read)):
                    root = core.path_of(read.place)[0]
                    if isinstance(root, core.Named) and root.variable in waiting:
                        message = f"'{root.variable.name}' is read before it is given its value"
                        raise CompileError(message, root.position)
            waiting.remove(variable)
        self.function.body = core.Block(self.function.position, items)
        self.function.names_globals = True

    def define(self, node: syntax.Function) -> None:
        assert node.body is not None
        function, result = self.function, self.function.type.result
        function.parameters = list(map(self.declare, node.parameters.items))
        items = self.statements(node.body.items)
        if result != VOID and Exit.NEXT in core.exits_of(items):
            if function.name == "main":
                items.append(core.Jump(node.end, Exit.RETURN, core.Constant(node.end, result, 0)))
            elif self.has_return:
                fault = f"'{function.name}' reached its end without a 'return'"
                items.append(core.Jump(node.end, Exit.RETURN, fault=fault))
            else:
                raise CompileError(f"'{function.name}' must return {result}", node.end)
        function.body = core.Block(node.position, items)

    # ---- Scopes ----

    @contextmanager
    def scope(self, construct: str = "") -> Iterator[None]:
        self.around.append(construct)
        self.spawn_depth += construct == "spawn"
        try:
            with self.names.nested():
                yield
        finally:
            self.spawn_depth -= self.around.pop() == "spawn"

    def declare(self, node: syntax.Declarator) -> core.Variable:
        if node.name and node.name in self.names.innermost:
            raise CompileError(f"'{node.name}' is already declared in this scope", node.position)
        if node.name:
            self.names[node.name] = None
        variable = self.new_variable(node.name, self.declarations.value_type(node.type))
        if node.name:
            self.names[node.name] = variable
        return variable

    def new_variable(self, name: str, type_: types.Type) -> core.Variable:
        self.uses_of_name[name] += 1
        number = f"#{self.uses_of_name[name]}" if self.uses_of_name[name] > 1 else ""
        variable = core.Variable(name, type_, f"{self.function.name}::{name}{number}")
        self.declared_at[variable] = self.spawn_depth
        return variable

    def initialise(self, variable: core.Variable, node: syntax.Node) -> Statement:
        value = self.initialiser(node, variable.type, f"the value of '{variable.name}'")
        return core.Initialise(node.position, variable, value)

    # ---- Statements ----

    def statements(self, nodes: Sequence[syntax.Node]) -> list[Statement]:
        found: list[Statement] = []
        for node in nodes:
            for part in node.items if isinstance(node, syntax.Variables) else [node]:
                with self.recovering():
                    if not isinstance(part, syntax.Declarator):
                        found.append(self.statement(part))
                        continue
                    found.append(core.Declare(part.position, variable := self.declare(part)))
                    if part.value:
                        found.append(self.initialise(variable, part.value))
        return found

    def body(self, node: syntax.Node, construct: str = "") -> core.Block:
        with self.scope(construct):
            items = node.items if isinstance(node, syntax.Block) else [node]
            return core.Block(node.position, self.statements(items))

    def heading(self, node: syntax.Node, check: Callable[[syntax.Node], Expression]) -> Expression:
        """An expression whose error does not hide those of the statements under it."""
        with self.recovering():
            return check(node)
        return Expression(node.position, BOOL)

    def test(self, node: syntax.Node) -> Expression:
        return self.heading(node, self.condition)

    def count(self, node: syntax.Node) -> Expression:
        count = self.value(node)
        if types.is_integral(count.type):
            return count
        return operators.convert(count, INT64, "the count of a 'for'")

    def selector(self, node: syntax.Node) -> Expression:
        return operators.integral(self.value(node), "the value of a 'switch'")

    def statement(self, node: syntax.Node) -> Statement:
        at = node.position
        match node:
            case syntax.Block():
                return self.body(node)
            case syntax.If():
                arms = [(self.test(test), self.body(body)) for test, body in node.arms]
                return core.If(at, arms, self.body(node.otherwise or syntax.Block(at, [])))
            case syntax.Loop():
                with self.scope():
                    return self.loop(node)
            case syntax.For():
                return self.for_(node)
            case syntax.Switch():
                return self.switch(node)
            case syntax.Label():
                raise CompileError("a label must stand directly in the block of a 'switch'", at)
            case syntax.Jump():
                return self.jump(node)
            case syntax.Parallel():
                return self.parallel(node)
        return core.Evaluate(at, self.value(node))

    def loop(self, node: syntax.Loop) -> Statement:
        start = self.statements([node.start] if node.start else [])
        own = [item.variable for item in start if isinstance(item, core.Declare)]
        addresses_at_start = [v.addresses for v in own]
        test = self.test(node.condition) if node.condition else None
        if isinstance(test, core.Constant) and test.value:
            test = None
        step = self.heading(node.step, self.value) if node.step else None
        is_addressed_in_heading = addresses_at_start != [v.addresses for v in own]
        before = [(v.writes, v.addresses, v.captures) for v in own]
        body = self.body(node.body, "loop")
        renewed = {
            v: (v.writes, v.addresses) != (writes, addresses)
            for v, (writes, addresses, captures) in zip(own, before, strict=True)
            if (v.addresses, v.captures) != (addresses, captures)
        }
        loop = core.Loop(node.position, test, step, body, node.tests_first, renewed)
        if is_addressed_in_heading:
            return core.Block(node.position, [*start, *self.with_heading_inside(loop, own)])
        return core.Block(node.position, [*start, loop]) if start else loop

    def with_heading_inside(self, loop: core.Loop, own: list[core.Variable]) -> list[Statement]:
        """So that a ref which the step or the test takes is to the variable that the body has.

        It becomes `while (true) { if (begun) step; begun = true; if (test) body else break; }`.
        """
        at, begun = loop.position, self.new_variable("for", BOOL)
        flag, body = core.Named(at, BOOL, begun), loop.body
        begun.writes += 1
        if loop.condition:
            body = core.If(at, [(loop.condition, body)], core.Jump(at, Exit.BREAK))
        step = core.Block(at, [core.Evaluate(at, loop.step)] if loop.step else [])
        items = [
            core.If(at, [(core.Read(at, BOOL, flag), step)], core.Block(at, [])),
            core.Evaluate(at, core.Assign(at, BOOL, flag, core.Constant(at, BOOL, 1))),
            body,
        ]
        turns = core.Loop(at, None, None, core.Block(at, items), True, dict.fromkeys(own, True))
        return [core.Declare(at, begun), turns]

    def for_(self, node: syntax.For) -> Statement:
        count = self.heading(node.count, self.count)
        with self.scope():
            variable = self.declare(node.variable)
            if not isinstance(types.unlocked(variable.type), (types.Integer, types.Float)):
                message = f"a 'for' counts in a number, not {variable.type}"
                raise CompileError(message, node.variable.type.position)
            return core.For(node.position, variable, count, self.body(node.body, "loop"))

    def switch(self, node: syntax.Switch) -> Statement:
        """It becomes `start = ...; if (start <= 0) {...} if (start <= 1) {...}`, and so on."""
        at, value = node.position, self.heading(node.value, self.selector)
        value = operators.converted(value, types.promoted(value.type))
        labels: dict[int | None, int] = {}
        sections: list[list[Statement]] = [[]]
        with self.scope("switch"):
            for item in node.body.items:
                if not isinstance(item, syntax.Label):
                    sections[-1] += self.statements([item])
                    continue
                if sections[-1]:
                    sections.append([])
                with self.recovering():
                    if (label := self.label(item, value.type)) in labels:
                        raise CompileError("the 'switch' already has this label", item.position)
                    labels[label] = len(sections) - 1
        default = labels.get(None, len(sections))
        cases = tuple((label, number) for label, number in labels.items() if label is not None)
        start = self.new_variable("switch", INT32)
        items: list[Statement] = [s for part in sections for s in part if _is_declaration(s)]
        items += [
            core.Declare(at, start),
            core.Initialise(at, start, core.Section(at, INT32, value, cases, default)),
        ]
        read = core.Read(at, INT32, core.Named(at, INT32, start))
        for number, section in enumerate(sections):
            body = core.Block(at, [s for s in section if not _is_declaration(s)])
            step = operators.step(read, "<=", core.Constant(at, INT32, number), at)
            guarded = core.If(at, [(core.Chain(at, BOOL, read, (step,)), body)], core.Block(at, []))
            items.append(body if number == len(sections) - 1 >= default else guarded)
        return core.Switch(at, core.Block(at, items))

    def label(self, node: syntax.Label, type_: types.Type) -> int | None:
        if node.value is None:
            return None
        value = operators.integral(self.value(node.value), "a 'case'")
        if (number := constant_value(operators.converted(value, type_))) is None:
            raise CompileError("a 'case' must be a constant", value.position)
        return number

    def jump(self, node: syntax.Jump) -> Statement:
        at, keyword = node.position, node.keyword
        self.has_return |= keyword == "return"
        ends = {"break": ("loop", "switch"), "continue": ("loop",), "return": ()}[keyword]
        left = next((kind for kind in reversed(self.around) if kind in ("spawn", *ends)), None)
        if left == "spawn":
            raise CompileError(f"'{keyword}' cannot leave a 'spawn'", at)
        if ends and not left:
            raise CompileError(f"this '{keyword}' is not in a {' or a '.join(ends)}", at)
        if ends:
            return core.Jump(at, Exit[keyword.upper()])
        name, result = self.function.name, self.function.type.result
        if node.value is None and result != VOID:
            raise CompileError(f"'{name}' must return {result}", at)
        what = f"the result of '{name}'"
        value = operators.convert(self.value(node.value), result, what) if node.value else None
        return core.Jump(at, Exit.RETURN, value)

    def parallel(self, node: syntax.Parallel) -> Statement:
        at, test = node.position, self.test(node.condition) if node.condition else None
        if node.looks_like_call and test and _is_function(test):
            message = f"this is taken as a condition; to call it, write '{node.keyword} {{ ... }}'"
            raise CompileError(message, test.position)
        body = self.body(node.body, node.keyword)
        if node.keyword == "spawn":
            return core.Spawn(at, test, body)
        if node.keyword != "reeval":
            return core.Scope(at, node.keyword, body, test)
        self.program.reevals += 1
        return core.Scope(at, "atomic", body, reeval=self.program.reevals)


def _is_function(test: Expression) -> bool:
    return isinstance(test, core.Convert) and isinstance(test.operand.type, types.FunctionPointer)


def _is_declaration(statement: Statement) -> bool:
    return isinstance(statement, core.Declare)
