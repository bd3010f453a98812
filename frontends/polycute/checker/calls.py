"""Calls to the typed tree: of functions, of pointers to them, of C, and of what is built in."""

from collections.abc import Sequence
from functools import reduce

from gpuopt.frontends.kit.diagnostics import wrong_count
from gpuopt.frontends.polycute import core, maths, syntax, types
from gpuopt.frontends.polycute.checker import operators
from gpuopt.frontends.polycute.checker.declarations import require_c_value, require_plain
from gpuopt.frontends.polycute.checker.expressions import Expressions, lasting, placed
from gpuopt.frontends.polycute.checker.operators import convert, converted
from gpuopt.frontends.polycute.core import Expression, Primitive
from gpuopt.frontends.polycute.types import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    NULL,
    VOID,
    Pointer,
    Ref,
    Type,
    Vector,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_ARITIES = {
    "print": None,
    "job_count": 0,
    **dict.fromkeys(("length", "alloc", "free", "data", "sizeof", "abs", "labs", "llabs"), 1),
    **dict.fromkeys(("cast", "AddPointer", "min", "max"), 2),
    **{name: function.arity for name, (function, _) in maths.BY_NAME.items()},
}


class Calls(Expressions):
    builtins = _ARITIES

    def call(self, node: syntax.Call) -> Expression:
        at = node.position
        name = node.callee.text if isinstance(node.callee, syntax.Name) else ""
        if name in _ARITIES and name not in self.names:
            _require_count(f"'{name}'", _ARITIES[name], node)
            return self.builtin(name, node.arguments, at)
        callee: core.Function | Expression
        if isinstance(function := self.names.get(name), core.Function):
            self.require_defined(callee := function, at)
        else:
            callee = self.value(node.callee)
        if not isinstance(type_ := callee.type, types.FunctionPointer):
            raise CompileError(f"only a function can be called, not {type_}", at)
        self.function.callees[callee if isinstance(callee, core.Function) else type_] = None
        label, fixed = f"'{name}'" if name else "this function", len(type_.parameters)
        if not (isinstance(callee, core.Function) and callee.variadic and node.arguments[fixed:]):
            _require_count(label, fixed, node)
        arguments = [
            convert(self.value(argument), parameter, f"argument {number} of {label}")
            for number, (argument, parameter) in enumerate(
                zip(node.arguments, type_.parameters, strict=False), 1
            )
        ]
        arguments += [_variadic(self.value(argument)) for argument in node.arguments[fixed:]]
        return core.Call(at, type_.result, callee, tuple(arguments))

    def builtin(self, name: str, nodes: Sequence[syntax.Node], at: Position) -> Expression:
        match name, nodes:
            case "cast", [syntax.Type() as written, operand]:
                return self.cast(self.value(operand), self.declarations.type(written), at)
            case "alloc", [syntax.Type() as written]:
                return Primitive(at, Ref(self.declarations.value_type(written)), name, ())
            case "cast" | "alloc", _:
                raise CompileError(f"'{name}' takes a type first", nodes[0].position)
            case "sizeof", [operand]:
                return core.Constant(at, types.UINT64, types.size_of(self.type_of(operand)))
            case "length" | "data", [operand]:
                return self.of_vector(name, placed(self.expression(operand)), at)
        values = tuple(map(self.value, nodes))
        for value in values:
            if value.type == VOID:
                raise CompileError("this gives no value", value.position)
        match name, values:
            case "print" | "job_count", _:
                return Primitive(at, VOID if name == "print" else INT32, name, values)
            case "free", [handle]:
                if not isinstance(handle.type, (Ref, Pointer)) and handle.type != NULL:
                    message = f"'free' takes a ref or a pointer, not {handle.type}"
                    raise CompileError(message, handle.position)
                self.program.frees |= isinstance(handle.type, Ref)
                return Primitive(at, VOID, name, values)
            case "AddPointer", [pointer, count]:
                if not isinstance(pointer.type, Pointer):
                    message = f"'AddPointer' takes a pointer, not {pointer.type}"
                    raise CompileError(message, pointer.position)
                step = operators.step(pointer, "+", operators.integral(count, "the distance"), at)
                return core.Chain(at, pointer.type, pointer, (step,))
        return _of_numbers(name, values, at)

    def type_of(self, node: syntax.Node) -> Type:
        if isinstance(node, syntax.Type):
            return self.declarations.value_type(node)
        return self.expression(node).type

    def of_vector(self, name: str, vector: core.Place, at: Position) -> Expression:
        if not isinstance(type_ := vector.type, Vector):
            advice = "; write 'deref' before it" if isinstance(type_, Ref) else ""
            raise CompileError(f"'{name}' takes a vector, not {type_}{advice}", vector.position)
        if name == "length":
            return Primitive(at, INT64, name, (vector,))
        require_plain(type_.element, at)
        lasting(vector, "be the argument of 'data'")
        self.note_address(core.Element(at, type_.element, vector, core.Constant(at, INT32, 0)))
        self.program.pinned.add(type_)
        return Primitive(at, Pointer(type_.element), name, (vector,))


def _require_count(label: str, count: int | None, node: syntax.Call) -> None:
    if count is not None and len(node.arguments) != count:
        raise wrong_count(label, count, len(node.arguments), node.position)


def _variadic(value: Expression) -> Expression:
    if value.type == NULL:
        return converted(value, Pointer(VOID))
    require_c_value(value.type, value.position)
    return converted(value, FLOAT64 if value.type == FLOAT32 else types.promoted(value.type))


def _of_numbers(name: str, values: Sequence[Expression], at: Position) -> Expression:
    """Integers go with the floats beside them, and are else taken as `float 64`."""
    for value in values:
        if not types.is_number(value.type):
            raise CompileError(f"'{name}' takes numbers, not {value.type}", value.position)
    type_ = reduce(types.common, [INT32, *(value.type for value in values)])
    if name not in maths.BY_NAME:
        name, type_ = ("abs", INT64) if name in ("labs", "llabs") else (name, type_)
        return core.Arithmetic(at, type_, name, tuple(converted(x, type_) for x in values))
    function, fixed = maths.BY_NAME[name]
    type_ = fixed or (type_ if isinstance(type_, types.Float) else FLOAT64)
    operands = tuple(converted(value, type_) for value in values)
    return core.Arithmetic(at, function.result or type_, name, operands)
