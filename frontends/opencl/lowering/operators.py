"""Conversions and operators on whole values: scalars, vectors and pointers."""

from collections.abc import Sequence
from dataclasses import replace

from gpuopt.frontends.kit.c_operators import COMPARISONS
from gpuopt.frontends.opencl import arithmetic, core
from gpuopt.frontends.opencl.lowering.accesses import Accesses, numbers
from gpuopt.frontends.opencl.lowering.addresses import Address, Part
from gpuopt.frontends.opencl.lowering.places import only_address
from gpuopt.frontends.opencl.types import ULONG, Numeric, Pointer, Scalar, Type, Vector


def convert(accesses: Accesses, parts: Sequence[Part], given: Type, to: Type) -> Sequence[Part]:
    b = accesses.b
    if given == to:
        return parts
    match given, to:
        case Pointer(), Pointer(target):
            return [only_address(parts).aligned(b, target)]
        case Pointer(), Scalar(bits=1):
            return [only_address(parts).number(b).ne(0)]
        case Pointer() as pointer, Scalar() as scalar:
            bits = accesses.as_integer(only_address(parts), pointer)
            return [arithmetic.convert(b, bits, ULONG, scalar)]
        case Scalar() as scalar, Pointer() as pointer:
            bits = arithmetic.convert(b, numbers(parts)[0], scalar, ULONG)
            return [accesses.from_integer(bits, pointer)]
    assert isinstance(given, Numeric) and isinstance(to, Numeric)
    values = [arithmetic.convert(b, x, given.element, to.element) for x in numbers(parts)]
    return values * (to.width // given.width)


def apply(
    accesses: Accesses, step: core.Step, left: Sequence[Part], given: Type, right: Sequence[Part]
) -> Sequence[Part]:
    """The result of a step, whose left operand is so far of the type `given`."""
    b, type_ = accesses.b, step.left
    left = convert(accesses, left, given, type_)
    if isinstance(type_, Pointer) or isinstance(step.result, Pointer):
        return [_on_pointers(accesses, step, left[0], right[0])]
    assert isinstance(type_, Numeric)
    pairs = zip(numbers(left), numbers(right), strict=True)
    if step.operator not in COMPARISONS:
        return [arithmetic.binary(b, step.operator, x, y, type_.element) for x, y in pairs]
    relation = COMPARISONS[step.operator]
    truths = [arithmetic.compare(b, relation, x, y, type_.element) for x, y in pairs]
    if isinstance(step.result, Vector):
        return [-truth.to(step.result.element.ir) for truth in truths]
    return truths


def _on_pointers(accesses: Accesses, step: core.Step, x: Part, y: Part) -> Part:
    b = accesses.b
    pointer, other = step.left, step.right.type
    if not isinstance(x, Address):
        x, y, pointer, other = y, x, other, pointer
    assert isinstance(x, Address) and isinstance(pointer, Pointer)
    size = max(pointer.target.size, 1)
    if isinstance(y, Address):
        if step.operator in COMPARISONS:
            return accesses.identities.compare(COMPARISONS[step.operator], x, y)
        return accesses.identities.distance(x, y, size).to(ULONG.ir)
    assert isinstance(other, Scalar)
    count = arithmetic.to_index(b, y, other)
    return replace(x, is_inside=False).advanced(count if step.operator == "+" else -count, size)
