"""Statements, and the declarations of variables and types."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.kit.jumps import Exit
from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.arithmetic import converted_number
from gpuopt.frontends.opencl.checker.conversions import (
    assigned,
    converted,
    is_integer,
    promoted,
    truth,
)
from gpuopt.frontends.opencl.checker.initializers import InitializerChecker
from gpuopt.frontends.opencl.checker.specifiers import require_complete
from gpuopt.frontends.opencl.checker.switches import Cases, Label, switch
from gpuopt.frontends.opencl.lowering.constants import folded
from gpuopt.frontends.opencl.types import BOOL, VOID, Record, Space
from gpuopt.support.errors import CompileError

_MOST_CONSTANT_BYTES = 16 << 20


class StatementChecker(InitializerChecker):
    def __init__(self, diagnostics: Diagnostics):
        super().__init__(diagnostics)
        self.function: core.Function | None = None
        self._jumps = {Exit.RETURN}
        """Those that have somewhere to go."""
        self._cases: Cases | None = None
        """Of the innermost switch."""

    @abstractmethod
    def prototype(self, node: syntax.Declarator, storage: frozenset[str]) -> core.Function: ...

    def statements(self, nodes: Sequence[syntax.Node]) -> list[core.Statement]:
        found: list[core.Statement] = []
        for node in nodes:
            with self.recovering(), self.calls.deeper():
                if isinstance(node, syntax.Declaration):
                    found += self.declaration(node)
                else:
                    found.append(self.statement(node))
        return found

    def block(self, node: syntax.Node | None, at: syntax.Node) -> core.Block:
        items = [] if node is None else node.items if isinstance(node, syntax.Block) else [node]
        with self.scope():
            return core.Block((node or at).position, self.statements(items))

    def statement(self, node: syntax.Node) -> core.Statement:
        match node:
            case syntax.Block():
                return self.block(node, node)
            case syntax.If():
                arms = [(self._condition(test), self.block(body, node)) for test, body in node.arms]
                return core.If(node.position, arms, self.block(node.otherwise, node))
            case syntax.Loop():
                with self.scope():
                    start = self.statements([node.start] if node.start else [])
                    return core.Block(node.position, [*start, self._loop(node)])
            case syntax.Switch():
                return self._switch(node)
            case syntax.Jump():
                return self._jump(node)
            case syntax.Label():
                return self._label(node)
        return core.Evaluate(node.position, self.value(node))

    def _condition(self, node: syntax.Node) -> core.Expression:
        with self.recovering():
            return truth(self.value(node))
        return core.Constant(node.position, BOOL, 0)

    @contextmanager
    def _allowing(self, *jumps: Exit) -> Iterator[None]:
        outer, self._jumps = self._jumps, {*self._jumps, *jumps}
        try:
            yield
        finally:
            self._jumps = outer

    def _loop(self, node: syntax.Loop) -> core.Statement:
        at, unroll = node.position, None
        condition = (
            self._condition(node.condition) if node.condition else core.Constant(at, BOOL, 1)
        )
        step = self.block(node.step, node)
        with self._allowing(Exit.BREAK, Exit.CONTINUE):
            body = self.block(node.body, node)
        if node.unroll is not None:
            count = node.unroll.count
            unroll = max(self.integer_constant(count, "the count of 'unroll'"), 1) if count else 0
        return core.Loop(at, condition, body, step, node.tests_first, unroll)

    def _switch(self, node: syntax.Switch) -> core.Statement:
        value = self.value(node.value)
        if not is_integer(value.type):
            raise CompileError(f"a switch needs an integer, not '{value.type}'", value.position)
        cases = Cases(promoted(value.type).element)
        outer, self._cases = self._cases, cases
        with self._allowing(Exit.BREAK):
            body = self.block(node.body, node)
        self._cases = outer
        return switch(converted(value, cases.type), cases, body)

    def _label(self, node: syntax.Label) -> core.Statement:
        if (cases := self._cases) is None:
            word = "case" if node.value else "default"
            raise CompileError(f"'{word}' must be inside a switch", node.position)
        value = None
        if node.value is not None:
            value = converted_number(self.integer_constant(node.value, "a case"), cases.type)
        if value in cases.numbers:
            label = "a default" if value is None else f"the case {value}"
            raise CompileError(f"this switch already has {label}", node.position)
        cases.numbers[value] = len(cases.numbers) + 1
        return Label(node.position, cases.numbers[value])

    def _jump(self, node: syntax.Jump) -> core.Statement:
        at, exit_, function = node.position, Exit[node.keyword.upper()], self.function
        if exit_ not in self._jumps:
            around = "a loop or a switch" if exit_ is Exit.BREAK else "a loop"
            raise CompileError(f"'{node.keyword}' must be inside {around}", at)
        if exit_ is not Exit.RETURN:
            return core.Jump(at, exit_)
        assert function is not None
        if node.value is None:
            if function.result != VOID:
                raise CompileError(f"'{function.name}' must return a '{function.result}'", at)
            return core.Jump(at, exit_)
        value = self.value(node.value)
        if function.result == VOID != value.type:
            raise CompileError(f"'{function.name}' is void, so it cannot return a value", at)
        return core.Jump(at, exit_, assigned(value, function.result, "the result"))

    def declaration(self, node: syntax.Declaration) -> list[core.Statement]:
        found: list[core.Statement] = []
        if not node.items:
            self.declared(node.base)
        for item in node.items:
            self.scopes.innermost.setdefault(item.name, None)
            with self.recovering():
                if "typedef" in node.storage:
                    self._typedef(item)
                elif isinstance(item.type, syntax.FunctionType):
                    self.prototype(item, node.storage)
                else:
                    found.append(self.variable(item, node.storage))
        return found

    def _typedef(self, node: syntax.Declarator) -> None:
        declared = self.declared(node.type)
        if node.value is not None:
            raise CompileError("a typedef cannot have a value", node.value.position)
        if isinstance(record := declared.type, Record) and record.name.endswith("}"):
            record.name = node.name
        alignment = max(declared.alignment, self.alignment(node.attributes))
        self.declare(node.name, replace(declared, alignment=alignment), node.position)

    def variable(self, node: syntax.Declarator, storage: frozenset[str]) -> core.Declare:
        at, name, declared = node.position, node.name, self.declared(node.type)
        self.alignment(node.attributes)
        lasts = self.function is None or bool(storage & {"static", "extern"})
        if self.function is None and declared.const and declared.space is None:
            declared = replace(declared, space=Space.CONSTANT)
        is_constant = declared.space is Space.CONSTANT or (lasts and declared.const)
        self._require_allowed(node, declared.space, lasts=lasts, is_constant=is_constant)
        variable = core.Variable(at, name, declared.type, declared.qualifiers)
        if declared.type.size:
            self.declare(name, variable, at)
        value = None if node.value is None else self.initializer(node.value, declared.type)
        if not declared.type.size:
            variable.type = declared.type if value is None else value.type
            require_complete(variable.type, f"'{name}'", at)
            self.declare(name, variable, at)
        if value is not None and (is_constant or declared.const):
            if variable.type.size > _MOST_CONSTANT_BYTES:
                raise CompileError(f"'{name}' is larger than the limit of 16 MiB", at)
            variable.constant = folded(value)
            if variable.constant is None and is_constant:
                raise CompileError(f"the value of '{name}' must be a constant", value.position)
        return core.Declare(at, variable, None if variable.constant else value)

    def _require_allowed(
        self, node: syntax.Declarator, space: Space | None, *, lasts: bool, is_constant: bool
    ) -> None:
        if is_constant:
            problem = "is a constant, so it needs a value" if node.value is None else ""
        elif lasts:
            problem = "outlasts a call, so it must be declared 'constant'"
        elif space is Space.GLOBAL:
            problem = "cannot be in global memory; only what a pointer points to can"
        elif space is Space.LOCAL and not (self.function and self.function.is_kernel):
            problem = "is in local memory, so it must be declared in a kernel"
        elif space is Space.LOCAL and node.value is not None:
            problem = "is in local memory, so it cannot be initialised"
        else:
            problem = ""
        if problem:
            raise CompileError(f"'{node.name}' {problem}", node.position)
