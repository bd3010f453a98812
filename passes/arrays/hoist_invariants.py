from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.arrays.traversals import shortest
from gpuopt.passes.effects import is_speculatable
from gpuopt.passes.rewriting import defined_in, free_values, move_before, nested_ops, replace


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
        for loop in reversed(nested_ops(op)):
            if isinstance(loop, (fa.Primitive, fa.Traversal)):
                for inner in list(loop.body.block.ops)[:-1]:
                    _hoist(inner, loop)


def _hoist(op: Operation, loop: fa.Primitive | fa.Traversal) -> None:
    if any(defined_in(value, loop) for value in op.operands):
        return
    if any(defined_in(value, loop) for value in free_values(*op.regions)):
        return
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


def _runs(b: Builder, loop: fa.Primitive | fa.Traversal) -> Value:
    """Whether the body runs at least once."""
    if isinstance(loop, fa.Traversal):
        return b.value(loop.length) > 0
    starts_from_first = isinstance(loop, fa.Fold) and len(loop.operands) == len(loop.inputs)
    return shortest(b, loop.inputs) > int(starts_from_first)
