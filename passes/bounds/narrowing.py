"""Making the indices of work-groups cheap on a GPU, where 64 bits cost twice as much as 32."""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import NO_SIGNED_WRAP, constant_of, wrap
from gpuopt.dialects.types import bit_width, i32, index
from gpuopt.passes.analysis.affine import BEYOND_I32
from gpuopt.passes.analysis.arithmetic import CASTS, tested_index, uncast
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.bounds.plans import Plan
from gpuopt.passes.bounds.versions import choice_of
from gpuopt.passes.rewriting import defined_in, enclosing, find, users

_MARGIN = 2**16
"""A constant below this is added to a position last, so that it becomes part of the instruction."""
_ABOUT_32_BITS = 2**33
_DEEPEST = 8
_MOST_PARTS = 16
_SUMS = (arith.AddiOp, arith.SubiOp, arith.MuliOp)


class Narrowing:
    """It first adds to the plan what it needs. It changes the IR only when asked."""

    def __init__(self, plan: Plan):
        self.plan, self.root = plan, plan.analysis.root
        self._loops = [loop for loop in find(self.root, scf.ForOp) if self._is_short(loop)]
        products = [
            value for value, position in plan.positions.items() if position.moving.degree > 1
        ]
        self._short = [value for value in products if self._is_short_position(value)]
        self._stepped = [value for value in products if self._is_short_throughout(value)]
        tests = (test for test in find(self.root, arith.CmpiOp) if test.lhs.type == index)
        self._tests = [test for test in tests if self._compares_short_numbers(test)]

    def restate_positions(self) -> None:
        """Compute them in 32 bits, with constants last, so that neighbours share one address."""
        for value in (*self._short, *self._stepped):
            assert isinstance(value, OpResult)
            b, uses = Builder.after(value.op), list(value.uses)
            if value in self._stepped:
                rest, constant = _narrow_without_wraps(b, value), 0
            else:
                rest, constant = _narrow(b, value, _DEEPEST)
            if abs(constant) >= _MARGIN:
                rest, constant = rest + constant, 0
            position = b.index(rest) + constant
            for use in uses:
                use.operation.operands[use.index] = position.ssa
        for test in self._tests:
            b = Builder.before(test)
            sides = (_narrow(b, operand, _DEEPEST) for operand in test.operands)
            test.operands = [(rest + constant).ssa for rest, constant in sides]

    def narrow_counters(self) -> None:
        for loop in self._loops:
            b, block = Builder.before(loop), loop.body.block
            bounds = (b.value(uncast(bound)).to(i32).ssa for bound in loop.operands[:3])
            loop.operands = [*bounds, *loop.iter_args]
            wide, narrow = block.args[0], block.insert_arg(i32, 0)
            with b.at(InsertPoint.at_start(block)):
                wide.replace_all_uses_with(b.index(b.value(narrow)).ssa)
            block.erase_arg(wide)

    def narrow_checks(self) -> None:
        """A negative index, taken as unsigned, is beyond any limit of up to 2^31."""
        for test in find(self.root, arith.CmpiOp):
            position = uncast(tested_index(test) or test.result)
            if _is_check(test) and position.type == i32 and not defined_in(test.rhs, self.root):
                b = Builder.before(choice_of(self.root) or self.root)
                limit = b.binary(arith.MinUIOp, None, b.value(test.rhs), BEYOND_I32)
                test.operands = [position, limit.to(i32).ssa]

    def _is_short_position(self, value: SSAValue) -> bool:
        op, position = value.owner, self.plan.positions[value]
        if not isinstance(op, Operation) or enclosing(op, *LOOPS) is not self.root:
            return False
        return self.plan.fits(position, op, BEYOND_I32 - _MARGIN)

    def _is_short_throughout(self, value: SSAValue) -> bool:
        """For a position in a loop, which LLVM finds by stepping only if no part of it wraps."""
        op = value.owner
        if not isinstance(op, _SUMS) or enclosing(op, *LOOPS) is self.root:
            return False
        parts = [value]
        for part in parts:
            if len(parts) > _MOST_PARTS:
                return False
            parts += part.owner.operands if isinstance(part.owner, _SUMS) else ()
        return all(
            self.plan.demand(premise) and self.plan.fits(polynomial, op, BEYOND_I32)
            for polynomial, premise in map(self.plan.analysis.exact, parts)
        )

    def _is_short(self, loop: scf.ForOp) -> bool:
        """Whether it can count in 32 bits, its last step included."""
        if loop.step.type != index:
            return False
        (start, first), (stop, second), (step, third) = map(
            self.plan.analysis.exact, loop.operands[:3]
        )
        # A bound of 64 bits may well be beyond 32, which would make the host's test fail.
        if any(max(map(abs, bound.span)) > _ABOUT_32_BITS for bound in (start, stop, step)):
            return False
        bounds = start, stop, step, stop + step - 1
        return self.plan.demand(first | second | third) and all(
            self.plan.fits(bound, loop, BEYOND_I32) for bound in bounds
        )

    def _compares_short_numbers(self, test: arith.CmpiOp) -> bool:
        if _is_check(test) or not any(map(self.plan.analysis.is_invariant, test.operands)):
            return False
        sides = list(map(self.plan.analysis.exact, test.operands))
        return any(side.polynomial.moving.degree > 1 for side in sides) and all(
            self.plan.demand(premise) and self.plan.fits(polynomial, test, BEYOND_I32)
            for polynomial, premise in sides
        )


def _is_check(test: arith.CmpiOp) -> bool:
    return any(isinstance(user, check.ThatOp) for user in users(test.result))


def _narrow(b: Builder, value: SSAValue, room: int) -> tuple[Value, int]:
    """The low 32 bits of a value, as a sum with a constant."""
    op = value.owner
    if isinstance(number := constant_of(value), int):
        return b.constant(0, i32), wrap(number, i32)
    if isinstance(op, CASTS) and min(bit_width(op.input.type), bit_width(value.type)) >= 32:
        return _narrow(b, op.input, room)
    if not (room and isinstance(op, _SUMS)):
        return b.value(value).to(i32), 0
    (left, first), (right, second) = (_narrow(b, operand, room - 1) for operand in op.operands)
    if isinstance(op, arith.MuliOp):
        return (left + first) * (right + second), 0
    adds = isinstance(op, arith.AddiOp)
    return (left + right, first + second) if adds else (left - right, first - second)


def _narrow_without_wraps(b: Builder, value: SSAValue) -> Value:
    op = value.owner
    if not isinstance(op, _SUMS):
        return b.value(value).to(i32)
    left, right = (_narrow_without_wraps(b, operand).ssa for operand in op.operands)
    return b.emit(type(op)(left, right, overflow=NO_SIGNED_WRAP))
