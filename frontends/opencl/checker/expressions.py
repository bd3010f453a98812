"""Expressions: names, calls and casts, and the way to the rules for all the others."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from gpuopt.frontends.kit import Diagnostics, did_you_mean
from gpuopt.frontends.kit.diagnostics import Reported, wrong_count
from gpuopt.frontends.opencl import builtins, core, syntax, types, work_items
from gpuopt.frontends.opencl.checker import members
from gpuopt.frontends.opencl.checker.calls import CallGraph
from gpuopt.frontends.opencl.checker.conversions import (
    address_of,
    assigned,
    cast,
    constant,
    decayed,
    is_integer,
    temporary,
)
from gpuopt.frontends.opencl.checker.meanings import Declared
from gpuopt.frontends.opencl.checker.operators import OperatorChecker
from gpuopt.frontends.opencl.checker.specifiers import require_complete
from gpuopt.frontends.opencl.types import CHAR, INT, SIZE_T, Array, Numeric, Space, Type, Vector
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


class ExpressionChecker(OperatorChecker):
    def __init__(self, diagnostics: Diagnostics):
        super().__init__(diagnostics)
        self.calls = CallGraph()

    @abstractmethod
    def initializer(self, node: syntax.Node, type_: Type) -> core.Expression: ...

    def value(self, node: syntax.Node) -> core.Expression:
        return decayed(self.operand(node))

    def operand(self, node: syntax.Node) -> core.Expression:
        """An array stays one."""
        with self.calls.deeper():
            return self.expression(node)

    def expression(self, node: syntax.Node) -> core.Expression:
        at = node.position
        match node:
            case syntax.Literal():
                type_ = types.BY_NAME[node.type]
                assert isinstance(type_, types.Scalar)
                return constant(node.value, type_, at)
            case syntax.Name():
                return self._name(node)
            case syntax.String():
                text, qualifiers = characters(node), core.Qualifiers(Space.CONSTANT)
                return core.Name.of(core.Variable(at, "", text.type, qualifiers, text))
            case syntax.Infix():
                return self.chain(list(map(self.value, node.operands)), node.operators)
            case syntax.Unary(operator="&"):
                if not isinstance(place := self.operand(node.operand), core.Place):
                    raise CompileError("this is a value, so it has no address", at)
                return address_of(place, place.type, at)
            case syntax.Unary(operator="*"):
                return members.dereference(self.value(node.operand), at)
            case syntax.Unary():
                return self.unary(node.operator, self.value(node.operand), at)
            case syntax.Conditional():
                arms = [(self.value(test), self.value(choice)) for test, choice in node.arms]
                return self.conditional(arms, self.value(node.otherwise))
            case syntax.Assign(operator=""):
                return self.assign(self.operand(node.target), self.value(node.value), at)
            case syntax.Assign():
                target = self.operand(node.target)
                return self.update(node.operator, target, self.value(node.value), at)
            case syntax.Increment():
                one = core.Constant(at, INT, 1)
                update = self.update(node.operator[0], self.operand(node.target), one, at)
                return replace(update, gives_old=node.postfix)
            case syntax.Comma():
                items = list(map(self.value, node.items))
                return core.Comma(at, items[-1].type, items)
            case syntax.Member(arrow=True):
                return members.member(members.dereference(self.value(node.base), at), node.name, at)
            case syntax.Member():
                return members.member(self.operand(node.base), node.name, at)
            case syntax.Index():
                base, index = self.operand(node.base), self.operand(node.index)
                if is_integer(base.type) and isinstance(index.type, Array | types.Pointer):
                    base, index = index, base
                return members.element(base, index, at)
            case syntax.Call():
                return self.call(node.name, list(map(self.value, node.arguments)), at)
            case syntax.Cast():
                return cast(self.value(node.operand), self.declared(node.type).type, at)
            case syntax.VectorLiteral():
                type_ = self.declared(node.type).type
                assert isinstance(type_, Vector)
                return self.vector(type_, list(map(self.value, node.items)), at)
            case syntax.CompoundLiteral():
                declared = self.declared(node.type)
                value = self.initializer(node.value, declared.type)
                return temporary(value, core.Qualifiers(const=declared.const))
            case syntax.SizeOf():
                return self._measure(node)
        raise CompileError("expected an expression", at)

    def _name(self, node: syntax.Name) -> core.Expression:
        name, at = node.text, node.position
        if name not in self.scopes:
            if builtins.is_builtin(name) or name in work_items.OVERLOADS:
                raise CompileError(f"'{name}' is a function, and must be called", at)
            known = self.names_of(core.Variable, core.Constant)
            raise CompileError(f"'{name}' is not declared{did_you_mean(name, known)}", at)
        match meaning := self.scopes.get(name):
            case core.Variable():
                return core.Name.of(meaning, at)
            case core.Constant():
                return replace(meaning, position=at)
            case core.Function():
                raise CompileError(f"'{name}' is a function, and must be called", at)
            case None:
                raise Reported
        raise CompileError(f"'{name}' is a type, not a value", at)

    def call(
        self, name: str, arguments: Sequence[core.Expression], at: Position
    ) -> core.Expression:
        if name in self.scopes:
            if (function := self.scopes.get(name)) is None:
                raise Reported
            if not isinstance(function, core.Function):
                raise CompileError(f"'{name}' is not a function here", at)
            self.calls.note(function, at)
            wanted = [parameter.type for parameter in function.parameters]
            return core.Call(at, function.result, function, _passed(name, arguments, wanted, at))
        if name in work_items.OVERLOADS:
            overload = work_items.OVERLOADS[name]
        elif builtins.is_builtin(name):
            overload = builtins.resolve(name, arguments, at)
        else:
            known = [*self.names_of(core.Function), *work_items.OVERLOADS, *builtins.NAMES]
            hint = builtins.excuse(name) or did_you_mean(name, known)
            raise CompileError(f"there is no function '{name}'{hint}", at)
        passed = _passed(name, arguments, overload.parameters, at)
        return core.Builtin(at, overload.result, name, overload, passed)

    def vector(
        self, type_: Vector, items: Sequence[core.Expression], at: Position
    ) -> core.Expression:
        if len(items) == 1 and not isinstance(items[0].type, Vector):
            return cast(items[0], type_, at)
        widths = [item.type.width if isinstance(item.type, Vector) else 1 for item in items]
        if sum(widths) != type_.width:
            raise CompileError(f"'{type_}' needs {type_.width} components, not {sum(widths)}", at)
        wanted = (types.numeric(type_.element, width) for width in widths)
        return core.Joined(at, type_, list(map(assigned, items, wanted)))

    def _measure(self, node: syntax.SizeOf) -> core.Expression:
        at, subject = node.position, node.operand
        if isinstance(subject, syntax.Type):
            declared = self.declared(subject)
        elif node.keyword == "alignof":
            raise CompileError("an alignment is that of a type, not of a value", subject.position)
        else:
            declared = Declared(self.operand(subject).type)
        require_complete(type_ := declared.type, f"the operand of '{node.keyword}'", at)
        if node.keyword == "sizeof":
            return core.Constant(at, SIZE_T, type_.size)
        if node.keyword == "alignof":
            return core.Constant(at, SIZE_T, max(type_.alignment, declared.alignment))
        if not isinstance(type_, Numeric):
            raise CompileError(f"'vec_step' needs a scalar or a vector, not '{type_}'", at)
        return core.Constant(at, INT, type_.size // type_.element.size)


def characters(node: syntax.String) -> core.Aggregate:
    """An array that ends with a zero."""
    at, encoded = node.position, node.value
    parts = [(offset, constant(byte, CHAR, at)) for offset, byte in enumerate(encoded)]
    return core.Aggregate(at, Array(CHAR, len(encoded) + 1), parts, encoded)


def _passed(
    name: str, arguments: Sequence[core.Expression], wanted: Sequence[Type], at: Position
) -> list[core.Expression]:
    if len(arguments) != len(wanted):
        raise wrong_count(f"'{name}'", len(wanted), len(arguments), at)
    return [
        assigned(argument, type_, f"argument {number} of '{name}'")
        for number, (argument, type_) in enumerate(zip(arguments, wanted, strict=True), 1)
    ]
