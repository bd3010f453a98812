from dataclasses import dataclass
from functools import cache, partial

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import NO_SIGNED_WRAP
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.footprints import Footprints
from gpuopt.passes.bounds.guards import emit_test
from gpuopt.passes.bounds.integers import WRAPPING
from gpuopt.passes.bounds.narrowing import Narrowing
from gpuopt.passes.bounds.plans import Plan
from gpuopt.passes.bounds.versions import awaiting_proof, only_if
from gpuopt.passes.bounds.widening import undo_round_trips, widen_indices
from gpuopt.passes.rewriting import erase, remark, replace
from gpuopt.passes.scalar.hoist_checks import hoist_from_loops
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions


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
        footprints = cache(partial(Footprints, functions))
        for function in functions.values():
            loops = awaiting_proof(function) if len(function.body.blocks) == 1 else []
            for loop in loops:
                _specialize(loop, footprints())
            if loops:
                simplify(function)


def _specialize(loop: par.Placed, footprints: Footprints) -> None:
    loop.attributes.pop(check.FORESEE, None)
    loop.attributes[check.FORESEEN] = UnitAttr()
    plan = Plan(loop)
    narrowing = Narrowing(plan) if isinstance(loop, par.GroupsOp) and loop.on_device else None
    exact = plan.exact_ops()
    only_if(loop, lambda b: emit_test(b, plan.needs, loop), loop.clone())
    for that, passes in plan.passes.items():
        if passes:
            erase(that)
        else:
            remark(that, "this check stays: its outcome cannot be foreseen")
    for op in exact:
        if isinstance(op, WRAPPING):
            op.overflow_flags = NO_SIGNED_WRAP
    if narrowing:
        narrowing.restate_positions()
    (undo_round_trips if narrowing else widen_indices)(loop, exact)
    for op in (*exact, *plan.natural):
        _cheapen(op)
    hoist_from_loops(nested_ops(loop), footprints)
    if narrowing:
        narrowing.narrow_counters()
        narrowing.narrow_checks()


def _cheapen(op: Operation) -> None:
    """What is known not to be negative is extended with its sign, and divided as unsigned."""
    b = Builder.before(op)
    if isinstance(op, arith.ExtUIOp):
        replace(op, [b.value(op.input).to(op.result.type).ssa])
    elif isinstance(op, (arith.DivSIOp, arith.RemSIOp)):
        unsigned = arith.DivUIOp if isinstance(op, arith.DivSIOp) else arith.RemUIOp
        replace(op, [b.emit(unsigned(op.lhs, op.rhs)).ssa])
    elif isinstance(op, arith.SelectOp):
        replace(op, [op.rhs])
