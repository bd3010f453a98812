from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.dialects.types import bit_width, i1, i64
from gpuopt.passes.analysis.arithmetic import CASTS, widens
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.comparisons import Comparison, comparison, parts
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.rewriting import detach, find, substitute
from gpuopt.passes.scalar.simplify import simplify

_LONGEST_CHAIN = 16


@dataclass(frozen=True)
class SkipIdleItems(ModulePass):
    """Shorten a loop over a group's items to those that pass the tests around its whole body.

    Its lanes then need no mask. If a tested number may wrap, the loop runs in pieces within which
    it does not, and nearly always in one.

        scf.for %item = %c0 to %size { scf.if (%item >= %low and %item < %high) { ... } }

    becomes

        scf.for %item = max(%low, 0) to min(%high, %size) { ... }
    """

    name = "skip-idle-items"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, scf.ForOp):
            while llvmx.ITEMS in loop.attributes and (guard := _guard(loop)):
                if not _Shortening(loop, guard).run():
                    break


def _guard(loop: scf.ForOp) -> scf.IfOp | None:
    """The conditional outside which the body has no effect."""
    if any(place.is_counted(type_) for op in nested_ops(loop) for type_ in op.result_types):
        return None  # To simplify such a body would unbalance its references.
    match [op for op in loop.body.ops if not all(map(_is_idle, op.walk()))]:
        case [scf.IfOp() as guard] if not guard.results and len(direct_ops(guard.false_region)) < 2:
            return guard
    return None


def _is_idle(op: Operation) -> bool:
    return isinstance(op, (scf.IfOp, memref.AllocaOp)) or only_reads(op)


def _implied(condition: SSAValue, holds: bool = True) -> Iterator[tuple[SSAValue, bool]]:
    """The outcomes that it needs of tests that every item makes."""
    for part, outcome in parts(condition, holds):
        if isinstance(choice := part.owner, scf.IfOp):
            for way, value in zip((False, True), alternatives(part), strict=True):
                if constant_of(value) is not None and bool(constant_of(value)) != outcome:
                    yield from _implied(choice.cond, way)
        elif constant_of(part) is None:
            yield part, outcome


class _Rising(NamedTuple):
    """A number that grows by one from each item to the next, until it wraps."""

    value: SSAValue
    is_signed: bool


class _Shortening:
    def __init__(self, loop: scf.ForOp, guard: scf.IfOp):
        self.loop, self.induction, self.b = loop, Induction(loop), Builder.after(loop)
        self.outcomes = dict(_implied(guard.cond))
        self.invariant = list(filter(self._is_invariant, self.outcomes))
        self.tests: dict[SSAValue, Comparison] = {}
        self.rising: list[_Rising] = []
        for condition, holds in self.outcomes.items():
            test = comparison(condition, holds, self._is_invariant)
            if test and test.relation != "ne" and (rising := self._rising(test)):
                self.tests[condition] = test
                self.rising += rising

    def _is_invariant(self, value: SSAValue) -> bool:
        return self.induction.slope(value) == 0

    def run(self) -> bool:
        """Returns whether there was any test to remove."""
        if not (self.tests or self.invariant):
            return False
        b, loop = self.b, self.loop
        start, stop = b.values(loop.operands[:2])
        wrapping = list(filter(_may_wrap, dict.fromkeys(self.rising)))

        def piece(first: Value) -> list[Value]:
            last = stop - first - 1
            for number in wrapping:
                most = b.constant(-1, number.value.type)
                most = most ^ (1 << bit_width(most.type) - 1) if number.is_signed else most
                last = self._at_most(most - self.induction.at(b, number.value, first), last)
            self._shorten(first, end := first + last + 1)
            return [end]

        if wrapping:
            b.while_([start], lambda first: [first < stop, first], piece)
        else:
            self._shorten(start, stop)
        simplify(loop)
        if any(test.relation == "eq" for test in self.tests.values()):
            del loop.attributes[llvmx.ITEMS], loop.attributes[llvmx.INDEPENDENT]
        return True

    def _shorten(self, first: Value, end: Value) -> None:
        b, start, stop = self.b, first, end
        for test in self.tests.values():
            if test.relation in ("lt", "le", "eq"):
                stop = b.min(self._pass_limit(test, first, end, test.relation != "lt"), stop)
            if test.relation in ("gt", "ge", "eq"):
                start = b.max(self._pass_limit(test, first, end, test.relation == "gt"), start)
        for condition in self.invariant:
            holds = self.induction.at(b, condition, first).eq(self.outcomes[condition])
            stop = b.select(holds, stop, first)
        known = (*self.tests, *self.invariant)
        substitute(self.loop.body, {v: b.constant(self.outcomes[v], i1).ssa for v in known})
        self.loop.operands[0], self.loop.operands[1] = start.ssa, stop.ssa
        b.insert(detach(self.loop))

    def _pass_limit(self, test: Comparison, first: Value, end: Value, exceeds: bool) -> Value:
        """The first item whose number reaches the limit, or exceeds it, or else `end`."""
        b = self.b
        number, limit = (self.induction.at(b, given, first) for given in (test.number, test.limit))
        relation = ("s" if test.is_signed else "u") + ("le" if exceeds else "lt")
        is_short = b.emit(arith.CmpiOp(number.ssa, limit.ssa, relation))
        later = first + self._at_most(limit - number, end - first)
        return b.select(is_short, b.min(later + 1, end) if exceeds else later, first)

    def _at_most(self, unsigned: Value, most: Value) -> Value:
        b = self.b
        wide = (
            b.emit(arith.ExtUIOp(unsigned.ssa, i64)) if bit_width(unsigned.type) < 64 else unsigned
        )
        return b.binary(arith.MinUIOp, None, b.index(wide), most)

    def _rising(self, test: Comparison) -> list[_Rising] | None:
        """The number that is tested, and the narrower ones that it comes from."""
        found, value = [_Rising(test.number, test.is_signed)], test.number
        for _ in range(_LONGEST_CHAIN):
            if bit_width(value.type) < 32:
                return None
            if value is self.induction.counter:
                return found
            match op := value.owner:
                case arith.AddiOp() | arith.SubiOp() if self._is_invariant(op.rhs):
                    value = op.lhs
                case arith.AddiOp() if self._is_invariant(op.lhs):
                    value = op.rhs
                case _ if isinstance(op, CASTS):
                    value = op.input
                    found += [_Rising(value, not isinstance(op, arith.ExtUIOp))] * widens(op)
                case _:
                    return None
        return None


def _may_wrap(number: _Rising) -> bool:
    least, most = Ranges().of(number.value)
    is_unknown = most - least + 1 == 1 << bit_width(number.value.type)
    return is_unknown or (least < 0 and not number.is_signed)
