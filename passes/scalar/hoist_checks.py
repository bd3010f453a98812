from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, index, is_integer
from gpuopt.passes.effects import is_speculatable
from gpuopt.passes.footprints import Does, Footprints
from gpuopt.passes.rewriting import defined_in, erase
from gpuopt.passes.symbols import Functions

_LONGEST_CHAIN = 32


@dataclass(frozen=True)
class HoistChecks(ModulePass):
    """Make once, before a loop, each check that all its iterations make and that can be foreseen.

    Those are the invariant ones, and those of an index that moves by one. The fault is the one that
    the check would have met first. A loop that prints keeps its checks.

        scf.for %i = %c0 to %n { %ok = arith.cmpi ult, %i, %length  check.that %ok ... }

    becomes

        %ok = ...                       // %n <= %length
        check.that %ok
        scf.for %i = %c0 to %n { ... }
    """

    name = "hoist-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        functions = Functions(op)
        footprints = Footprints(functions)
        for function in functions.values():
            for loop in reversed(nested_ops(function)):
                if not _counts_by_one(loop):
                    continue
                checks = [that for that in loop.regions[0].ops if isinstance(that, check.ThatOp)]
                if checks and Does.PRINT not in footprints.of(loop).does:
                    hoister = _Hoister(loop)
                    for that in checks:
                        hoister.try_to_hoist(that)


def _counts_by_one(op: Operation) -> bool:
    if isinstance(op, scf.ForOp):
        return constant_of(op.step) == 1 and op.step.type == index
    return isinstance(op, par.Loop)


class _Hoister:
    def __init__(self, loop: Operation):
        self.loop, self.b = loop, Builder.before(loop)
        self.counter = loop.regions[0].block.args[0]
        self.slopes: dict[SSAValue, int | None] = {self.counter: 1}
        self.firsts: dict[SSAValue, SSAValue] = {}

    def try_to_hoist(self, that: check.ThatOp) -> None:
        b, comparison = self.b, that.condition.owner
        position = None
        if self.slope(that.condition) != 0:
            if not (isinstance(comparison, arith.CmpiOp) and self.tests_range(comparison)):
                return
            position = comparison.lhs
        if any(detail is not position and self.slope(detail) != 0 for detail in that.details):
            return
        with b.located(that):
            if isinstance(self.loop, scf.ForOp):
                start, stop = b.values(self.loop.operands[:2])
            else:
                start, stop = b.index(0), b.value(self.loop.operands[0])
            self.firsts[self.counter] = start.ssa
            holds, details = self.first(that.condition), list(map(self.first, that.details))
            if position is not None:
                assert isinstance(comparison, arith.CmpiOp)
                first, limit = self.first(position), self.first(comparison.rhs)
                rising = self.slope(position) == 1
                culprit = b.select(holds, limit if rising else b.index(-1), first)
                pairs = zip(that.details, details, strict=True)
                details = [culprit if old is position else new for old, new in pairs]
                holds &= b.in_range(stop - start - 1, limit - first if rising else first + 1)
            b.check((stop <= start) | holds, that.message.data, *details)
        erase(that)

    def tests_range(self, comparison: arith.CmpiOp) -> bool:
        relation = arith.CMPI_COMPARISON_OPERATIONS[comparison.predicate.value.data]
        moves = comparison.lhs.type == index and self.slope(comparison.lhs) in (1, -1)
        return relation == "ult" and moves and self.slope(comparison.rhs) == 0

    def slope(self, value: SSAValue, depth: int = 0) -> int | None:
        """How much the value grows in each iteration, if it can be computed before the loop."""
        if value not in self.slopes:
            self.slopes[value] = self._slope(value, depth) if defined_in(value, self.loop) else 0
        return self.slopes[value]

    def _slope(self, value: SSAValue, depth: int) -> int | None:
        op = value.owner
        if isinstance(op, Block) or op.dialect_name() != "arith" or depth > _LONGEST_CHAIN:
            return None
        # A float might round differently here and there, and so pass a check that it should fail.
        if not (is_speculatable(op) and all(map(is_integer, op.operand_types))):
            return None
        slopes = [s for v in op.operands if (s := self.slope(v, depth + 1)) is not None]
        if len(slopes) < len(op.operands):
            return None
        if not any(slopes):
            return 0
        if isinstance(op, (arith.AddiOp, arith.SubiOp)):
            return slopes[0] + (slopes[1] if isinstance(op, arith.AddiOp) else -slopes[1])
        keeps_bits = isinstance(op, arith.IndexCastOp) and bit_width(value.type) == 64
        return slopes[0] if keeps_bits else None

    def first(self, value: SSAValue) -> Value:
        """What the value is in the first iteration."""
        if value not in self.firsts and defined_in(value, self.loop):
            assert isinstance(value.owner, Operation)
            for operand in value.owner.operands:
                self.first(operand)
            self.b.copy(value.owner, self.firsts)
        return self.b.value(self.firsts.get(value, value))
