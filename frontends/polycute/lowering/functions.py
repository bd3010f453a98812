"""Who calls whom, and calls to IR.

A function that names a global, or calls one that does, takes their buffer as its last argument. A
function pointer is a number, which one function for each type turns into a call.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

from gpuopt.dialects import ffi
from gpuopt.dialects.builder import Value, unwrap
from gpuopt.dialects.types import i8
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.frontends.polycute import core, maths, types
from gpuopt.frontends.polycute.core import Callee, Function
from gpuopt.frontends.polycute.lowering import arithmetic
from gpuopt.frontends.polycute.lowering.representation import ir_types, split, zeros
from gpuopt.frontends.polycute.types import BOOL, FunctionPointer, Type
from gpuopt.support.graphs import depth_first


def symbol_of(function: Function) -> str:
    """The bare name is left for the entry point."""
    return f"{function.name}.body"


def callee_of(call: core.Call) -> Callee:
    if isinstance(call.callee, Function):
        return call.callee
    assert isinstance(call.callee.type, FunctionPointer)
    return call.callee.type


class Functions:
    def __init__(self, generated: GeneratedFunctions, program: core.Program):
        self.b, self.generated, self.program = generated.b, generated, program
        self.graph: dict[Callee, Iterable[Callee]] = {f: f.callees for f in program.functions}
        for type_, targets in program.targets.items():
            self.graph[type_] = targets
        for callee in [callee for callees in self.graph.values() for callee in callees]:
            self.graph.setdefault(callee, ())
        self.with_globals = self.reaching(f for f in program.functions if f.names_globals)

    def reaching(self, functions: Iterable[Function]) -> set[Callee]:
        """These, and all that may call them."""
        callers: dict[Callee, list[Callee]] = {node: [] for node in self.graph}
        for caller, callees in self.graph.items():
            for callee in callees:
                callers[callee].append(caller)
        return set(depth_first(callers, functions)[0])

    def may_park(self, statement: core.Statement) -> bool:
        """Whether it may run an `atomic reeval`."""
        return self.program.reevals > 0 and any(
            _is_reeval(node) or (isinstance(node, core.Call) and callee_of(node) in self.parking)
            for node in core.walk(statement)
        )

    @cached_property
    def parking(self) -> set[Callee]:
        candidates = self.program.functions if self.program.reevals else []
        return self.reaching(
            f for f in candidates if f.body and any(map(_is_reeval, core.walk(f.body)))
        )

    def hidden(self, callee: Callee, globals_: Sequence[Value]) -> Sequence[Value]:
        """What follows the arguments, given the caller's own such values."""
        return globals_ if callee in self.with_globals else []

    def call(
        self,
        callee: Callee,
        arguments: Sequence[Value],
        globals_: Sequence[Value],
        given: Sequence[Type] = (),
    ) -> list[Value]:
        """A pointer is the first argument. A variadic call is `given` the types of all."""
        arguments = [*arguments, *self.hidden(callee, globals_)]
        if isinstance(callee, Function):
            if callee.is_extern:
                return self._call_c(callee, arguments, given or callee.type.parameters)
            return self.b.call(symbol_of(callee), arguments, ir_types(callee.type.result))
        count = len(self.program.targets.get(callee, ()))
        self.b.check(self.b.in_range(arguments[0] - 1, count), "this function pointer is null")
        if not count:
            return zeros(self.b, ir_types(callee.result))
        body = partial(self.dispatch, callee, self.call)
        return self.generated.call(f"call<{callee}>", arguments, ir_types(callee.result), body)

    def dispatch(
        self,
        type_: FunctionPointer,
        action: Callable[[Function, Sequence[Value], Sequence[Value]], Sequence[Value]],
        number: Value,
        *values: Value,
    ) -> list[Value]:
        """Apply `action` to the function with this number, the arguments, and the globals."""
        count = len(ir_types(*type_.parameters))
        targets = self.program.targets[type_]
        branches = [partial(action, f, values[:count], values[count:]) for f in targets]
        return self.b.switch(number - 1, branches)

    def _call_c(
        self, function: Function, arguments: Sequence[Value], given: Sequence[Type]
    ) -> list[Value]:
        b, result, fixed = self.b, function.type.result, function.type.parameters
        if builtin := maths.declared_in_c(function.name, result, fixed):
            return [builtin.build(b, *arguments)]
        widened = [
            arithmetic.convert(b, value, type_, types.promoted(type_))[0]
            for value, type_ in zip(split(arguments, given), given, strict=True)
        ]
        returned = i8 if result == BOOL else next(iter(ir_types(result)), None)
        count = len(fixed) if function.variadic else None
        values = b.emit_all(ffi.CallOp(function.name, unwrap(widened), returned, count))
        return [values[0].ne(0)] if result == BOOL else values


def _is_reeval(node: core.Node) -> bool:
    return isinstance(node, core.Scope) and node.reeval is not None
