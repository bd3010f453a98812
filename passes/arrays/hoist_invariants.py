from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.place import ON_DEVICE
from gpuopt.dialects.regions import free_values, nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.effects import is_speculatable, is_trivial
from gpuopt.passes.arrays.fuse_producers import is_cheap
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.arrays.traversals import shortest
from gpuopt.passes.rewriting import defined_in, move_before, replace, users

_Loop: TypeAlias = fa.Primitive | fa.Traversal


@dataclass(frozen=True)
class HoistInvariants(ModulePass):
    """Compute once what an array op's body would compute alike for every element.

    A reduction or call that might fault is hoisted under a test that the body runs at all.

        fa.map %xs { ^bb0(%x): %total = fa.reduce %xs init(%zero) {...}  ... }

    becomes

        %total = fa.reduce %xs init(%zero) {...}
        fa.map %xs { ^bb0(%x): ... }
    """

    name = "hoist-invariants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        OrderEffects(heap=True).apply(ctx, op)
        for loop in reversed(nested_ops(op)):
            if isinstance(loop, fa.ForAllOp) or (loop.regions and ON_DEVICE in loop.attributes):
                _hoist_trivial(loop, loop)  # Real work would leave the device.
            elif isinstance(loop, (fa.Primitive, fa.Traversal)):
                _hoist_from(loop)


def _hoist_from(loop: _Loop) -> None:
    ops = list(loop.body.block.ops)[:-1]
    for op in ops:
        if _is_invariant(op, loop):
            _hoist(op, loop)
        elif isinstance(op, scf.IfOp):
            _hoist_trivial(op, loop)  # A branch may be rare.
    for op in ops:
        if isinstance(op, (fa.GenerateOp, fa.HistogramOp)) and op.parent is loop.parent:
            _empty_unless_run(op, loop)


def _is_invariant(op: Operation, loop: Operation) -> bool:
    if any(defined_in(value, loop) for value in op.operands) or any(map(_may_change, op.results)):
        return False
    return not any(defined_in(value, loop) for value in free_values(*op.regions))


def _may_change(value: SSAValue) -> bool:
    """Each iteration would have to copy such an array, which costs more than making it."""
    changers = (fa.Change, fa.ForAllOp, scf.ForOp, scf.WhileOp)
    return isinstance(value.type, fa.ArrayType) and any(
        isinstance(user, changers) for user in users(value)
    )


def _hoist_trivial(within: Operation, loop: Operation) -> None:
    """Hoist only what costs next to nothing, such as a table."""
    for op in (op for r in within.regions for b in r.blocks for op in list(b.ops)[:-1]):
        if isinstance(op, (scf.IfOp, scf.ForOp, scf.WhileOp)):
            _hoist_trivial(op, loop)
        elif not op.regions and _is_invariant(op, loop) and is_trivial(op):
            move_before(loop, op)


def _empty_unless_run(op: fa.GenerateOp | fa.HistogramOp, loop: _Loop) -> None:
    """An array of any size that the program would never have made must not exhaust memory."""
    fuses_back = all(
        isinstance(user, (fa.Primitive, fa.ExtractOp, fa.LengthOp)) and loop.is_ancestor(user)
        for result in op.results
        for user in users(result)
    )
    if constant_of(op.operands[0]) is not None:
        return
    if not (fuses_back and isinstance(op, fa.GenerateOp) and is_cheap(op)):
        b = Builder.before(op)
        op.operands[0] = b.select(_runs(b, loop), b.value(op.operands[0]), 0).ssa


def _hoist(op: Operation, loop: _Loop) -> None:
    if is_speculatable(op):
        move_before(loop, op)
    elif isinstance(op, (fa.ReduceOp, func.CallOp)) and all(map(is_scalar, op.result_types)):
        b = Builder.before(loop)
        with b.located(op):
            results = b.if_else(
                _runs(b, loop),
                lambda: b.emit_all(op.clone()),
                lambda: [b.undefined(type_) for type_ in op.result_types],
            )
        replace(op, unwrap(results))


def _runs(b: Builder, loop: _Loop) -> Value:
    """Whether the body runs at least once."""
    if isinstance(loop, fa.Traversal):
        return b.value(loop.length) > 0
    starts_from_first = isinstance(loop, fa.Fold) and len(loop.operands) == len(loop.inputs)
    return shortest(b, loop.inputs) > int(starts_from_first)
