"""Matching the arguments of a kernel to its parameters in OpenCL C."""

from collections.abc import Iterator, Sequence

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl.conversions import as_index, convert, fit, value_of
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.types import of_scalar
from gpuopt.frontends.dfssl.values import Constant, Items, Number, Record, Staged
from gpuopt.frontends.dfssl.views import Array, View
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl import types as c

_MOST_LOCAL_BYTES = 1 << 30


def takes_buffer(type_: c.Type) -> bool:
    return isinstance(type_, c.Pointer) and type_.space is not c.Space.LOCAL


def require_match(s: Stager, kernel: core.Function, given: Sequence[Staged]) -> None:
    wanted = [parameter.type for parameter in kernel.parameters]
    if len(wanted) == len(given) and all(map(_fits, given, wanted)):
        return
    raise s.error(
        f"the arguments do not match the parameters of the kernel '{kernel.name}'\n"
        f"  arguments:  ({', '.join(map(_spelt, given))})\n"
        f"  parameters: ({', '.join(map(str, wanted))})"
    )


def _fits(argument: Staged, type_: c.Type) -> bool:
    if isinstance(type_, c.Pointer) and takes_buffer(type_):
        return isinstance(argument, View | Array) and _holds(argument.element.scalar, type_.target)
    scalars = [c.LONG] if isinstance(type_, c.Pointer) else [t for _, t in type_.leaves()]
    numbers = list(_flat(argument))
    return len(numbers) == len(scalars) and all(
        isinstance(number, Number | Constant)
        and isinstance(scalar, c.Scalar)
        and (scalar.is_float or not number.type.is_float)
        for number, scalar in zip(numbers, scalars, strict=True)
    )


def _holds(element: c.Scalar, target: c.Type) -> bool:
    """Vectors and structs lie in a buffer of their scalars. A mixed struct lies in any buffer."""
    scalars = _scalars_in(target)
    return scalars == {element} or (len(scalars) != 1 and element != c.BOOL)


def _scalars_in(type_: c.Type) -> set[c.Type]:
    if isinstance(type_, c.Record):
        return {scalar for field in type_.fields for scalar in _scalars_in(field.type)}
    if isinstance(type_, c.Array | c.Vector):
        return _scalars_in(type_.element)
    return {type_} - {c.VOID}


def _flat(argument: Staged) -> Iterator[Staged]:
    if isinstance(argument, Items | Record):
        for part in argument.parts:
            yield from _flat(part)
    else:
        yield argument


def _spelt(argument: Staged) -> str:
    if isinstance(argument, View | Array):
        return f"Buffer[{argument.element}]"
    if isinstance(argument, Items):
        return f"({', '.join(map(_spelt, argument.items))})"
    return str(argument.type if isinstance(argument, Number | Constant) else argument)


def passed(s: Stager, type_: c.Type, argument: Staged) -> Value | list[Value]:
    """What a launch takes for an argument that fits, and is no buffer."""
    b = s.b
    if isinstance(type_, c.Pointer):
        count = as_index(b, next(_flat(argument)), "the size of a local array")
        most = _MOST_LOCAL_BYTES // max(type_.target.size, 1)
        b.check(b.in_range(count, most + 1), "a local array cannot have {0} elements", count)
        return count
    values = []
    for number, (_, scalar) in zip(_flat(argument), type_.leaves(), strict=True):
        assert isinstance(number, Number | Constant) and isinstance(scalar, c.Scalar)
        change = convert if scalar == c.BOOL else fit
        values.append(value_of(b, change(b, number, of_scalar(scalar))))
    return values
