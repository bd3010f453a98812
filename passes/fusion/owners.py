"""Telling from the place of a byte which item accesses it.

A position is read as a number in a mixed radix, some of whose digits are the item's global ids:

    a[y * w + x]        y counts rows, and x elements, if 0 <= x < w
    a[2 * i + 1]        i counts pairs; what is left over stays within one
    a[i + turn * size]  the turn is a higher digit, which says nothing about the item

If what follows each digit stays below its stride, the place determines the digits. So two accesses
with one layout can meet only if the same item makes both.
"""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.accesses import index_of, memory_of
from gpuopt.passes.bounds.analysis import Analysis
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both, implies
from gpuopt.passes.bounds.integers import Exact
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope, likely_sign

_LARGE = 2**20
"""What an unknown is taken for, when strides are put in order."""


class Layout(NamedTuple):
    """In bytes, with the highest digit first."""

    base: Polynomial
    strides: tuple[Polynomial, ...]
    dimensions: tuple[int | None, ...]
    """Of the id that each digit is, if it is one."""


class Ownership(NamedTuple):
    layout: Layout
    needs: Condition
    is_doubtful: bool
    """Whether it needs more than that nothing wraps."""


class _Digit(NamedTuple):
    value: Polynomial
    stride: Polynomial
    dimension: int | None


class Owners:
    def __init__(self, kernel: par.Placed):
        self.analysis = Analysis.of(kernel)
        ids = [self.analysis.exact(arg).polynomial for arg in kernel.body.block.args]
        self._zeros = [atom for each in ids for atom in each.atoms if atom.span == (0, 0)]
        if isinstance(kernel, par.GroupsOp):
            sizes = [self.analysis.exact(size).polynomial for size in kernel.sizes]
            ids = [ids[d] * size + ids[d + len(sizes)] for d, size in enumerate(sizes)]
        self.ids = ids
        """The global ones."""

    def of(self, access: Operation) -> Ownership | None:
        memory = memory_of(access)
        width = byte_width(place.element_of(memory))
        start, position = self._start(memory), self.analysis.exact(index_of(access))
        offset = self._tidy(position.polynomial * width + start.polynomial.moving)
        if (digits := self._digits(offset)) is None:
            return None
        # A small constant picks among the item's own elements, and the rest is a shift of them all.
        unit = digits[-1].stride if digits else Polynomial.of(0)
        own = offset.constant % abs(unit.constant) if unit.degree == 0 < len(digits) else None
        shift = offset - offset.moving - (offset.constant if own is None else own)
        rest, scope, claims = offset - shift, self.analysis.scope_of(access.parent), ALWAYS
        for value, stride, _ in digits:
            rest -= value * stride
            for goal in (rest, stride * likely_sign(stride) - rest - width):
                claims = both(claims, self.analysis.prove(goal, scope, Hope.IN_RANGE))
        premise, claims = map(
            self.analysis.resolve, (both(start.premise, position.premise), claims)
        )
        if (needs := both(premise, claims)) == NEVER:
            return None
        base = shift + start.polynomial - start.polynomial.moving
        layout = Layout(base, tuple(d.stride for d in digits), tuple(d.dimension for d in digits))
        return Ownership(layout, needs, not implies(premise, claims))

    def _start(self, memory: SSAValue) -> Exact:
        """Of a `memref` in its buffer."""
        total, premise = Polynomial.of(0), ALWAYS
        while isinstance(window := memory.owner, place.WindowOp):
            memory, offset = window.source, self.analysis.exact(window.offset)
            total += offset.polynomial * byte_width(place.element_of(memory))
            premise = both(premise, offset.premise)
        return Exact(total, premise)

    def _tidy(self, polynomial: Polynomial) -> Polynomial:
        for atom in self._zeros:
            polynomial = polynomial.replacing(atom, Polynomial.of(0))
        return polynomial

    def _digits(self, offset: Polynomial) -> list[_Digit] | None:
        """Down to the lowest id. None unless every id that can vary is one."""
        digits: list[_Digit] = []
        for dimension, id_ in enumerate(map(self._tidy, self.ids)):
            if id_.terms:
                stride = offset.slope(id_.inner_atoms[-1])
                offset -= id_ * stride
                if not stride.terms or stride.inner_atoms or offset.atoms & set(id_.inner_atoms):
                    return None
                digits.append(_Digit(id_, stride, dimension))
        others = (_Digit(Polynomial.of(a), offset.slope(a), None) for a in offset.inner_atoms)
        digits += [digit for digit in others if not digit.stride.inner_atoms]
        digits.sort(key=lambda digit: -abs(digit.stride.guess(_LARGE, _LARGE)))
        while digits and digits[-1].dimension is None:
            digits.pop()
        return digits


def agreement(one: Layout, other: Layout) -> Condition:
    """What it takes for them to be the same, or `NEVER` if that is too unlikely to test."""
    shift = one.base - other.base
    # A shift such as `w` is a stencil's. One such as `j - k` may well be 0.
    signs = {factor > 0 for monomial, factor in shift if monomial}
    if one.dimensions != other.dimensions or (shift.terms and len(signs) < 2):
        return NEVER
    gaps = [shift, *(a - b for a, b in zip(one.strides, other.strides, strict=True))]
    if any(gap.terms and not gap.atoms for gap in gaps):
        return NEVER
    return frozenset(side for gap in gaps if gap.terms for side in (gap, -gap))
