"""An `index` as a polynomial. Wrapping keeps the laws of a ring, so the form is exact."""

from math import prod

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.passes.analysis.ranges import Range
from gpuopt.passes.bounds.polynomials import Atom, Polynomial

_ANY = Range(-(2**63), 2**63 - 1)
_MOST_TERMS = 32
_LONGEST_CHAIN = 32


class Algebra:
    """Whatever is not a sum, a difference or a product is a factor."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, Polynomial] = {}
        self._factors: dict[Atom, SSAValue] = {}

    def expand(self, value: SSAValue, room: int = _LONGEST_CHAIN) -> Polynomial:
        if value not in self._known:
            found = self._from_operands(value, room)
            if found is None or max(len(found.terms), found.degree) > _MOST_TERMS:
                found = Polynomial.of(atom := Atom(0, len(self._factors), _ANY, value))
                self._factors[atom] = value
            self._known[value] = found
        return self._known[value]

    def _from_operands(self, value: SSAValue, room: int) -> Polynomial | None:
        if isinstance(number := constant_of(value), int):
            return Polynomial.of(number)
        op = value.owner
        if not (room and isinstance(op, (arith.AddiOp, arith.SubiOp, arith.MuliOp))):
            return None
        x, y = (self.expand(operand, room - 1) for operand in op.operands)
        return x * y if type(op) is arith.MuliOp else x + y if type(op) is arith.AddiOp else x - y

    def factors(self, polynomial: Polynomial) -> list[SSAValue]:
        return [self._factors[atom] for atom in sorted(polynomial.atoms)]

    def split(self, polynomial: Polynomial, factor: SSAValue) -> tuple[Polynomial, Polynomial]:
        """What the factor is multiplied by, and the terms that do not have it."""
        (atom,) = self.expand(factor).atoms
        return polynomial.slope(atom), polynomial.replacing(atom, Polynomial.of(0))

    def emit(self, b: Builder, polynomial: Polynomial) -> Value:
        """At a point where all its factors can be used."""
        products = (
            prod(b.values(self._factors[atom] for atom in atoms), start=b.index(number))
            for atoms, number in polynomial
        )
        return sum(products, b.index(0))
