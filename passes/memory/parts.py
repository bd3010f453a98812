"""The part of a buffer that an acquire asks for, and how it grows to serve more accesses."""

from collections.abc import Hashable, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.rewriting import defined_in

_MODEST = 2**31
"""The product of two numbers below this does not overflow, nor a few sums of such."""
_ALL = 2**62
_NEAR = 1024
_DEEPEST_SUM = 4


def may_grow(acquire: place.AcquireOp) -> bool:
    """A part on the device may not: it would be sent what a task next to it is still writing."""
    return acquire.space == place.SpaceAttr(place.Space.HOST)


def is_fixed_in(acquire: place.AcquireOp, loop: Operation) -> bool:
    return not any(defined_in(bound, loop) for bound in acquire.part)


def neighbourhood(acquire: place.AcquireOp) -> Hashable:
    """It is the same for parts that one acquire may serve with little to spare."""
    if not (acquire.part and may_grow(acquire)):
        return tuple(acquire.part)
    return frozenset(_variable_terms(acquire.part[0]))


def _variable_terms(value: SSAValue, room: int = _DEEPEST_SUM) -> list[SSAValue]:
    op = value.owner
    if room and isinstance(op, arith.AddiOp):
        return [term for side in op.operands for term in _variable_terms(side, room - 1)]
    if room and isinstance(op, arith.SubiOp) and constant_of(op.rhs) is not None:
        return _variable_terms(op.lhs, room - 1)
    number = constant_of(value)
    return [] if number is not None and abs(number) <= _NEAR else [value]


def grow_over(acquire: place.AcquireOp, loop: Operation) -> None:
    """Give it a part, computed before the loop, that holds its parts in all iterations."""
    if not is_fixed_in(acquire, loop):
        _set_part(acquire, _over_iterations(acquire, loop))


def grow_around(acquire: place.AcquireOp, other: place.AcquireOp) -> None:
    """Give it a part that holds the other's too. It must stand where both are known."""
    if list(acquire.part) != list(other.part):
        b = Builder.before(acquire)
        (first, one), (second, another) = b.values(acquire.part), b.values(other.part)
        first, second = b.select(one > 0, first, second), b.select(another > 0, second, first)
        start = b.max(b.min(first, second), 0)
        end = b.max(first + b.min(one, _ALL), second + b.min(another, _ALL))
        _set_part(acquire, (start, b.max(end, 0) - start))


def _set_part(acquire: place.AcquireOp, part: Sequence[Value]) -> None:
    if acquire.access.data is place.Access.WRITE:
        acquire.access = place.AccessAttr(place.Access.READWRITE)
    acquire.operands = [acquire.buffer, *unwrap(part)]


def _over_iterations(acquire: place.AcquireOp, loop: Operation) -> Sequence[Value]:
    """Nothing stands for the whole buffer."""
    if not (
        isinstance(loop, par.Loop) or (isinstance(loop, scf.ForOp) and loop.step.type == index)
    ):
        return ()
    induction, (position, length) = Induction(loop), acquire.part
    if (slope := induction.slope(position)) is None or induction.slope(length) != 0:
        return ()
    b = Builder.before(loop)
    start, stop = induction.bounds(b)
    first, size = induction.at(b, position, start), induction.at(b, length, start)
    if not slope:
        return first, size
    steps = stop - start - 1
    if slope == 1:
        lowest, span, factors = first, steps, steps
    else:
        stride = induction.at(b, position, start + 1) - first
        lowest, span = first + b.min(steps * stride, 0), steps * abs(stride)
        factors = steps | abs(stride)
    is_modest = b.in_range(factors | size | abs(first), _MODEST)
    return b.select(is_modest, lowest, 0), b.select(
        is_modest, span + size, (stop > start).to(index) * _ALL
    )
