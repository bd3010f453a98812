"""Functions, kernels and the whole program."""

from collections.abc import Sequence

from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.checker.specifiers import require_complete
from gpuopt.frontends.opencl.checker.statements import StatementChecker
from gpuopt.frontends.opencl.types import EVENT, VOID, Array, Pointer, Record, Space, Type
from gpuopt.support.errors import CompileError

_LARGEST_ARGUMENT = 4096


class Checker(StatementChecker):
    def program(self, tree: syntax.Program) -> core.Program:
        functions = [function for node in tree.items if (function := self.external(node))]
        kernels = [function for function in functions if function.is_kernel]
        for kernel in kernels:
            self.calls.require_inlinable(kernel)
        return core.Program(kernels)

    def external(self, node: syntax.Node) -> core.Function | None:
        """Check an item at file scope, and return the function that it defines, if any."""
        if not isinstance(node, syntax.Function):
            self.statements([node])
            return None
        self.scopes.innermost.setdefault(node.name, None)
        with self.recovering():
            header = syntax.Declarator(node.position, node.name, node.type, None, node.attributes)
            function = self.prototype(header, node.storage)
            if function.body is not None:
                raise CompileError(f"'{node.name}' is already defined", node.position)
            self.define(function, node.body.items)
            return function
        return None

    def define(self, function: core.Function, body: Sequence[syntax.Node]) -> None:
        self.function = function
        try:
            with self.scope(), self.calls.within(function):
                for parameter in function.parameters:
                    require_complete(parameter.type, f"'{parameter.name}'", parameter.position)
                    if parameter.name:
                        self.declare(parameter.name, parameter, parameter.position)
                function.body = core.Block(function.position, self.statements(body))
        finally:
            self.function = None

    def prototype(self, node: syntax.Declarator, storage: frozenset[str]) -> core.Function:
        """A function keeps its identity from its first prototype to its definition."""
        new = self._header(node, storage)
        function = self.scopes.outermost.get(node.name)
        if not isinstance(function, core.Function):
            self.declare(node.name, new, node.position)
            self.scopes.outermost[node.name] = new
            return new
        if _signature(new) != _signature(function):
            line = function.position.line
            message = (
                f"'{node.name}' has other types than at line {line}; overloads are not supported"
            )
            raise CompileError(message, node.position)
        if function.body is None and function is not self.function:
            function.position, function.parameters = new.position, new.parameters
        function.is_kernel |= new.is_kernel
        function.required_size = new.required_size or function.required_size
        self.scopes[node.name] = function
        return function

    def _header(self, node: syntax.Declarator, storage: frozenset[str]) -> core.Function:
        at, name, type_ = node.position, node.name, node.type
        assert isinstance(type_, syntax.FunctionType)
        if type_.variadic:
            raise CompileError("only 'printf' takes a varying number of arguments", at)
        result = self.declared(type_.result).type
        if isinstance(result, Array):
            raise CompileError("a function cannot return an array", at)
        if result != VOID:
            require_complete(result, f"the result of '{name}'", at)
        with self.scope():
            parameters = list(map(self._parameter, type_.parameters))
        self.alignment(node.attributes)
        function = core.Function(at, name, result, parameters, "kernel" in storage)
        if function.is_kernel:
            _require_launchable(function)
            function.required_size = self._required_size(node.attributes)
        return function

    def _parameter(self, node: syntax.Declarator) -> core.Variable:
        declared = self.declared(node.type)
        if isinstance(declared.type, Array):
            pointer = declared.qualifiers.pointer_to(declared.type.element)
            return core.Variable(node.position, node.name, pointer)
        if declared.qualifiers.space is not Space.PRIVATE:
            message = f"a parameter cannot be {declared.space}; only what it points to can"
            raise CompileError(message, node.position)
        return core.Variable(node.position, node.name, declared.type, declared.qualifiers)

    def _required_size(self, attributes: Sequence[syntax.Attribute]) -> tuple[int, ...] | None:
        for attribute in attributes:
            if attribute.name == "reqd_work_group_size":
                sizes = [self.integer_constant(a, "a group's size") for a in attribute.arguments]
                if len(sizes) != 3 or min(sizes) < 1:
                    message = "'reqd_work_group_size' takes three positive numbers"
                    raise CompileError(message, attribute.position)
                return tuple(sizes)
        return None


def _signature(function: core.Function) -> list[Type]:
    return [function.result, *(parameter.type for parameter in function.parameters)]


def _require_launchable(kernel: core.Function) -> None:
    if kernel.result != VOID:
        raise CompileError("a kernel must return void", kernel.position)
    for parameter in kernel.parameters:
        type_, name, at = parameter.type, parameter.name, parameter.position
        if isinstance(type_, Pointer) and type_.space is Space.PRIVATE:
            message = f"'{name}' must point to global, local or constant memory"
            raise CompileError(f"{message}; did you mean 'global {type_}'?", at)
        held = type_.target if isinstance(type_, Pointer) else type_
        if isinstance(held, Pointer) or (held is type_ and _holds_addresses(held, set())):
            raise CompileError(f"a kernel cannot be given a '{type_}'", at)
        if type_.size > _LARGEST_ARGUMENT:
            message = f"'{name}' is larger than the limit of {_LARGEST_ARGUMENT} bytes"
            raise CompileError(f"{message}; pass a pointer to it", at)


def _holds_addresses(type_: Type, seen: set[Type]) -> bool:
    if type_ in seen:
        return False
    seen.add(type_)
    if isinstance(type_, Record) and type_ != EVENT:
        return any(_holds_addresses(field.type, seen) for field in type_.fields)
    if isinstance(type_, Array):
        return _holds_addresses(type_.element, seen)
    return isinstance(type_, Pointer) or type_ == EVENT
