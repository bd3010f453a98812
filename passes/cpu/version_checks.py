from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i1, i32
from gpuopt.passes.analysis.affine import (
    BEYOND_I32,
    Linear,
    as_linear,
    at_counters,
    is_linear,
    stays_below,
    widened,
)
from gpuopt.passes.analysis.arithmetic import tested_index
from gpuopt.passes.analysis.induction import counts_by_one, trip_count
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.cpu.blocks import in_blocks
from gpuopt.passes.rewriting import defined_in, erase, find, rewrite

_CHECKED = "check.versioned"
"""Marks the version that keeps its checks."""
_BLOCK = 1024
_FEWEST_TRIPS = 16


@dataclass(frozen=True)
class VersionChecks(ModulePass):
    """Run an inner loop in blocks, and without its checks in those where all of them would pass.

    That is for the checks that `hoist-checks` leaves because they are conditional, as at the edges
    of a stencil, or pass if any of several tests does. All tests must be invariant, or of an index
    that moves in even steps.

        scf.for %i { scf.if %inside { check.that (%i - 1 < %n) ... } }

    becomes

        scf.for %block {
          scf.if %all_pass { scf.for %i { scf.if %inside { ... } } } else { the loop as it was }
        }
    """

    name = "version-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, scf.ForOp, _version)


def _version(b: Builder, loop: scf.ForOp) -> Sequence[Value] | None:
    if _CHECKED in loop.attributes or not counts_by_one(loop) or is_heavy(loop.body):
        return None
    checks, trips = find(loop, check.ThatOp), trip_count(loop)
    if not checks or (trips is not None and trips < _FEWEST_TRIPS) or find(loop, check.GuardOp):
        return None
    if all(that.parent_op() is loop and len(_tests(that.condition, loop)) == 1 for that in checks):
        return None
    if not all(
        _can_foresee(test, loop) for that in checks for test in _tests(that.condition, loop)
    ):
        return None

    def block(start: Value, count: Value, *carried: Value) -> list[Value]:
        stop = start + count
        versions = [loop.clone(), loop.clone()]
        for version in versions:
            version.operands = [start.ssa, stop.ssa, loop.step, *unwrap(carried)]
        versions[1].attributes[_CHECKED] = UnitAttr()
        all_pass = _drop_checks(b, versions[0])
        return b.if_else(all_pass, *(partial(b.emit_all, version) for version in versions))

    return b.values(in_blocks(b, loop, _BLOCK, block).results)


def _narrow(position: SSAValue) -> SSAValue | None:
    cast = position.owner
    return cast.input if isinstance(cast, arith.IndexCastOp) and cast.input.type == i32 else None


def _tests(condition: SSAValue, loop: scf.ForOp) -> list[SSAValue]:
    """Those of which one must hold."""
    if isinstance(either := condition.owner, arith.OrIOp) and defined_in(condition, loop):
        return [*_tests(either.lhs, loop), *_tests(either.rhs, loop)]
    return [condition]


def _can_foresee(condition: SSAValue, loop: scf.ForOp) -> bool:
    if not defined_in(condition, loop):
        return True
    position = tested_index(test := condition.owner)
    if position is None or not isinstance(test, Operation) or defined_in(test.operands[1], loop):
        return False
    return is_linear(_narrow(position) or position, [loop])


def _drop_checks(b: Builder, loop: scf.ForOp) -> Value:
    """Returns whether they would all have passed."""
    all_pass = b.constant(1, i1)
    wide: dict[SSAValue, Linear] = {}

    def always_holds(test: SSAValue, is_alone: bool) -> Value:
        if not defined_in(test, loop):
            return b.value(test)
        assert isinstance(test.owner, Operation)
        position, limit = b.values(test.owner.operands)
        if not ((narrow := _narrow(position.ssa)) and defined_in(position.ssa, loop)):
            return stays_below(b, as_linear(b, position.ssa, [loop]), [loop], limit)
        form = widened(b, narrow, [loop])
        if is_alone:  # Else the loop may run without this test, which rules out a wrap.
            wide[position.ssa] = form
        return stays_below(b, form, [loop], b.binary(arith.MinUIOp, None, limit, BEYOND_I32))

    for that in find(loop, check.ThatOp):
        tests = _tests(that.condition, loop)
        all_pass &= reduce(Value.__or__, (always_holds(test, len(tests) == 1) for test in tests))
        erase(that)
    for cast, form in wide.items():
        assert isinstance(cast.owner, Operation)
        cast.replace_all_uses_with(at_counters(Builder.before(cast.owner), form, [loop]).ssa)
    return all_pass
