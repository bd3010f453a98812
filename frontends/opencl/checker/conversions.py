"""C's promotions and conversions, and OpenCL's for vectors and address spaces."""

from typing import TypeGuard

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.arithmetic import converted_number
from gpuopt.frontends.opencl.types import (
    BOOL,
    EVENT,
    INT,
    VOID,
    Array,
    Numeric,
    Pointer,
    Scalar,
    Type,
    Vector,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


def is_integer(type_: Type) -> TypeGuard[Scalar]:
    return isinstance(type_, Scalar) and not type_.is_float


def is_null(node: core.Expression) -> bool:
    is_address = is_integer(node.type) or isinstance(node.type, Pointer)
    return is_address and isinstance(node, core.Constant) and node.value == 0


def promoted(type_: Numeric) -> Numeric:
    return INT if is_integer(type_) and type_.bits < INT.bits else type_


def common(x: Numeric, y: Numeric) -> Numeric | None:
    """The type that two operands are converted to, if there is one."""
    x, y = promoted(x), promoted(y)
    if isinstance(x, Scalar) and isinstance(y, Scalar):
        return max(x, y, key=lambda type_: type_.rank)
    if isinstance(x, Vector) and isinstance(y, Vector):
        return x if x == y else None
    vector, scalar = (x, y) if isinstance(x, Vector) else (y, x)
    return None if scalar.element.is_float and not vector.element.is_float else vector


def address_of(place: core.Place, target: Type, position: Position) -> core.Expression:
    root: core.Place = place
    while isinstance(root, core.Member | core.Element):
        root = root.record if isinstance(root, core.Member) else root.array
    if isinstance(root, core.Swizzle):
        raise CompileError("the components of a vector have no address", position)
    if isinstance(root, core.Name | core.Temporary):
        root.variable.is_pointed_to = True
    return core.AddressOf(position, place.qualifiers.pointer_to(target), place)


def decayed(node: core.Expression) -> core.Expression:
    """As a value, an array is a pointer to its first element."""
    if isinstance(node, core.Place) and isinstance(node.type, Array):
        return address_of(node, node.type.element, node.position)
    return node


def as_place(node: core.Expression) -> core.Place:
    """A value that is not a place is put in one, which cannot be assigned."""
    return node if isinstance(node, core.Place) else temporary(node, core.Qualifiers(const=True))


def temporary(value: core.Expression, qualifiers: core.Qualifiers) -> core.Place:
    variable = core.Variable(value.position, "", value.type)
    return core.Temporary(value.position, value.type, qualifiers, variable, value)


def constant(number: int | float, type_: Scalar, at: Position) -> core.Constant:
    return core.Constant(at, type_, converted_number(number, type_))


def converted(node: core.Expression, to: Type) -> core.Expression:
    """A conversion that is known to be allowed."""
    at = node.position
    if node.type == to:
        return node
    if is_null(node) and isinstance(to, Pointer):
        return core.Constant(at, to, 0)
    if isinstance(node, core.Constant) and isinstance(to, Scalar):
        return constant(node.value, to, at)
    are_scalars = isinstance(node.type, Scalar) and isinstance(to, Scalar)
    if are_scalars and isinstance(node, core.Convert) and node.operand.type == BOOL:
        return converted(node.operand, to)
    return core.Convert(at, to, node)


def assigned(node: core.Expression, to: Type, what: str = "") -> core.Expression:
    """An implicit conversion. `what` names the place that needs it."""
    given = node.type
    if to == EVENT and is_null(node):
        return core.Aggregate(node.position, to, [])
    match given, to:
        case Scalar(bits=1), Vector(element) if not element.is_float:
            # True becomes -1 here and in a cast, but not as an operand.
            return converted(core.Unary(node.position, INT, "-", converted(node, INT)), to)
        case (Scalar(), Scalar() | Vector()) | (Pointer(), Scalar(bits=1)):
            return converted(node, to)
        case (Pointer(), Pointer()) if given.space == to.space:
            return converted(node, to)
        case _ if given == to or (is_null(node) and isinstance(to, Pointer)):
            return converted(node, to)
    message = f"cannot convert '{given}' to '{to}'{what and f' for {what}'}{advice(given, to)}"
    raise CompileError(message, node.position)


def cast(node: core.Expression, to: Type, position: Position) -> core.Expression:
    given = node.type
    is_address = (is_integer(given) and isinstance(to, Pointer)) or (
        isinstance(given, Pointer) and is_integer(to)
    )
    result = converted(node, to) if is_address or to == VOID else assigned(node, to)
    # The result of a cast is never a place.
    return core.Convert(position, to, result) if isinstance(result, core.Place) else result


def advice(given: Type, to: Type) -> str:
    if isinstance(given, Vector) and isinstance(to, Vector) and given.width == to.width:
        return f"; did you mean 'convert_{to}'?"
    if isinstance(given, Pointer) and isinstance(to, Pointer) and given.space != to.space:
        return f": a pointer to {given.space} memory cannot point to {to.space} memory"
    return ""


def truth(node: core.Expression) -> core.Expression:
    if not isinstance(node.type, Scalar | Pointer):
        hint = "; did you mean 'any' or 'all'?" if isinstance(node.type, Vector) else ""
        message = f"a condition must be a scalar or a pointer, not '{node.type}'{hint}"
        raise CompileError(message, node.position)
    return converted(node, BOOL)
