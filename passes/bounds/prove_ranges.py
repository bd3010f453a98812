from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import NO_SIGNED_WRAP
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, index, is_integer
from gpuopt.passes.affine import BEYOND_I32, tested_index
from gpuopt.passes.bounds.analysis import Analysis, variables_of
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both, implies
from gpuopt.passes.bounds.guards import emit_test
from gpuopt.passes.bounds.integers import CASTS, WRAPPING, guarded_divisor
from gpuopt.passes.bounds.narrowing import (
    add_constants_last,
    has_narrow_bounds,
    narrow_checks,
    narrow_counters,
)
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope, likely_sign
from gpuopt.passes.bounds.versions import awaiting_proof, only_if
from gpuopt.passes.bounds.widening import undo_round_trips, widen_indices
from gpuopt.passes.footprints import Footprints
from gpuopt.passes.rewriting import erase, find, remark, replace
from gpuopt.passes.scalar.hoist_checks import hoist_from_loops
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.symbols import Functions

_UNSIGNED = {arith.DivSIOp: arith.DivUIOp, arith.RemSIOp: arith.RemUIOp}


@dataclass(frozen=True)
class ProveRanges(ModulePass):
    """Run a parallel op without its checks and wraps, if the host finds that none can occur.

    That is for work-groups, wavefronts, and nests that are marked `check.foresee`. The checks of
    loaded indices stay. Arithmetic that cannot wrap is marked so, and is done on `index` values,
    except in work-groups on a device, where 32 bits are cheaper.

        par.groups(%count) of(%c64) { %i = ...  scf.if (%i < %n) { check.that (%i + 1 < %length) } }

    becomes

        scf.if (%n < %length and %count <= 33554432) {
          par.groups(%count) of(%c64) { %i = ...  scf.if (%i < %n) { } }
        } else { the op as it was, marked check.cold }
    """

    name = "prove-ranges"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        functions = Functions(op)
        for function in functions.values():
            loops = awaiting_proof(function) if len(function.body.blocks) == 1 else []
            for loop in loops:
                _specialize(loop, Footprints(functions))
            if loops:
                simplify(function)


def _specialize(loop: par.Placed, footprints: Footprints) -> None:
    loop.attributes.pop(check.FORESEE, None)
    loop.attributes[check.FORESEEN] = UnitAttr()
    original, is_narrow = loop.clone(), isinstance(loop, par.GroupsOp) and loop.on_device
    if is_narrow:
        add_constants_last(loop)
    plan = _Plan(loop, is_narrow=is_narrow)
    only_if(loop, lambda b: emit_test(b, plan.needs, loop), original)
    for that in plan.kept:
        remark(that, "this check stays: its outcome cannot be foreseen")
    for that in plan.passing:
        erase(that)
    for op in plan.exact:
        if isinstance(op, WRAPPING):
            op.overflow_flags = NO_SIGNED_WRAP
    (undo_round_trips if is_narrow else widen_indices)(loop, plan.exact)
    for op in (*plan.exact, *plan.natural):
        _cheapen(op)
    hoist_from_loops(nested_ops(loop), footprints)
    if is_narrow:
        narrow_counters(plan.short_loops)
        narrow_checks(loop)


def _cheapen(op: Operation) -> None:
    """What is known not to be negative is extended as C's `int` is, and divided as unsigned."""
    b = Builder.before(op)
    if isinstance(op, arith.ExtUIOp):
        replace(op, [b.value(op.input).to(op.result.type).ssa])
    elif type(op) in _UNSIGNED:
        replace(op, [b.emit(_UNSIGNED[type(op)](*op.operands)).ssa])
    elif isinstance(op, arith.SelectOp):
        replace(op, [op.rhs])


class _Plan:
    """What the fast version does without, and what that `needs`."""

    def __init__(self, loop: par.Placed, *, is_narrow: bool):
        self.analysis = analysis = Analysis.of(loop)
        self.needs: Condition = ALWAYS
        ops, checks = nested_ops(loop), find(loop, check.ThatOp)
        indices = self._indices(checks)
        self.passing, self.kept = [], []
        for that in checks:
            scope = analysis.scope_of(that.parent)
            hope = Hope.NONE if scope.is_obscure and _is_shifted(that, indices) else Hope.IN_RANGE
            passes = self._demand(analysis.holds(that.condition, scope, hope))
            (self.passing if passes else self.kept).append(that)
        for value in (value for op in ops for value in _steering(op)):
            self._demand(analysis.exact(value).premise)
        self.natural = [op for op in ops if type(op) in _UNSIGNED and self._divides_naturals(op)]
        self.short_loops = list(filter(self._is_short, find(loop, scf.ForOp))) if is_narrow else []
        self.exact = dict.fromkeys(op for op in ops if self._is_exact(op))

    def _demand(self, condition: Condition) -> bool:
        if (resolved := self.analysis.resolve(condition)) != NEVER:
            self.needs |= resolved
        return resolved != NEVER

    def _indices(self, checks: list[check.ThatOp]) -> dict[Operation, tuple[Polynomial, SSAValue]]:
        tests = {that: that.condition.owner for that in checks}
        return {
            that: (self.analysis.exact(test.lhs).polynomial, test.rhs)
            for that, test in tests.items()
            if isinstance(test, arith.CmpiOp) and tested_index(test)
        }

    def _divides_naturals(self, op: Operation) -> bool:
        scope = self.analysis.scope_of(op.parent)
        a, n = (self.analysis.at_least(0, operand, scope, Hope.SIGN) for operand in op.operands)
        return self._demand(both(a, n))

    def _is_short(self, loop: scf.ForOp) -> bool:
        """Whether it can count in 32 bits."""
        if not has_narrow_bounds(loop):
            return False
        (stop, first), (step, second) = map(self.analysis.exact, (loop.ub, loop.step))
        scope = self.analysis.scope_of(loop.parent)
        fits = self.analysis.prove(-stop - step + BEYOND_I32, scope, Hope.NO_WRAP)
        return self._demand(both(first, second, fits))

    def _is_exact(self, op: Operation) -> bool:
        """Whether the op's result is a polynomial that what is demanded anyway vouches for."""
        guards = isinstance(op, arith.SelectOp) and guarded_divisor(op.cond)
        if not (isinstance(op, (*WRAPPING, *CASTS)) or guards) or i1 in op.result_types:
            return False
        value = op.results[0]
        if value not in self.analysis.exacts or value in self.analysis.unknowns:
            return False
        return implies(self.needs, self.analysis.resolve(self.analysis.exact(value).premise))


def _steering(op: Operation) -> Iterator[SSAValue]:
    """The positions of accesses, and the variables of loops."""
    if any(isinstance(operand.type, MemRefType) for operand in op.operands):
        stored = op.operands[0] if isinstance(op, memref.StoreOp) else None
        yield from (v for v in op.operands if v.type == index and v is not stored)
    if isinstance(op, scf.WhileOp):
        yield from (v.value for v in variables_of(op) if is_integer(v.value.type))


def _is_shifted(that: Operation, indices: dict[Operation, tuple[Polynomial, SSAValue]]) -> bool:
    """Whether the index is another one plus something, as that of a halo is."""
    if that not in indices:
        return False
    position, limit = indices[that]
    for other, other_limit in dict.fromkeys(indices.values()):
        shift = position - other
        is_near = not shift.inner_atoms or (limit is other_limit and set(other) <= set(position))
        if is_near and shift.terms and other.inner_atoms and likely_sign(shift) > 0:
            return True
    return False
