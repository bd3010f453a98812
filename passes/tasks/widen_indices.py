from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import bit_width, i32, index
from gpuopt.passes.analysis.affine import BEYOND_I32, at_counters, is_linear, nests_around, widened
from gpuopt.passes.analysis.arithmetic import tested_index
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.rewriting import defined_in, enclosing, find, replace, rewrite, users
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.scopes import shares_records


@dataclass(frozen=True)
class WidenIndices(ModulePass):
    """Compute in 64 bits the indices that a loop computes in 32, so that they visibly move evenly.

    A 32-bit sum may wrap. But if every iteration uses it as an index, it is never negative, and two
    such numbers that differ by a stride in 32 bits differ by just that stride. A wrap is a fault.

        %i = arith.index_cast %k : index to i32  %at = arith.index_cast (%base + %i) : i32 to index

    becomes

        %at = %wide_base + %k
    """

    name = "widen-indices"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (shares_records(op) or _acquires_parts(op)):
            return
        ranges = Ranges()
        for kind in (arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp):
            rewrite(op, kind, lambda b, cast: _undo_narrowing(b, cast, ranges))
        for cast in find(op, arith.IndexCastOp):
            # Work-groups are left to `prove-ranges`, which on a device prefers 32 bits.
            if cast.input.type == i32 and enclosing(cast, par.GroupsOp) is None:
                _widen(cast)
        Simplify().apply(ctx, op)


def _acquires_parts(module: ModuleOp) -> bool:
    has_parts = any(acquire.part for acquire in find(module, place.AcquireOp))
    return has_parts and place.COUNTED not in module.attributes


def _undo_narrowing(b: Builder, cast: Operation, ranges: Ranges) -> Sequence[Value] | None:
    narrow = cast.operands[0]
    if not isinstance(narrow.owner, arith.IndexCastOp) or narrow.owner.input.type != index:
        return None
    least, most = ranges.of(wide := narrow.owner.input)
    fits = least >= 0 and most.bit_length() < bit_width(narrow.type) + isinstance(
        cast, arith.ExtUIOp
    )
    return (
        [b.value(wide).to(cast.results[0].type)] if fits and bit_width(narrow.type) < 64 else None
    )


def _widen(cast: arith.IndexCastOp) -> None:
    tests = [op for op in users(cast.result) if tested_index(op) is cast.result]
    checks = [op for test in tests for op in users(test.results[0]) if isinstance(op, check.ThatOp)]
    accesses = [
        op
        for op in users(cast.result)
        if isinstance(op, place.Field) and op.index is cast.result
        if "speculative" not in op.properties
    ]
    if not any(op.parent is cast.parent for op in (*checks, *accesses)):
        return
    nest = next((nest for nest in nests_around(cast) if is_linear(cast.input, nest)), None)
    if nest is None:
        return
    before, b = Builder.before(nest[0]), Builder.before(cast)
    position = at_counters(b, widened(before, cast.input, nest), nest)
    for test in tests:
        limit = test.operands[1]
        where = Builder.before(test) if defined_in(limit, nest[0]) else before
        test.operands[1] = where.binary(arith.MinUIOp, None, where.value(limit), BEYOND_I32).ssa
    replace(cast, [position.ssa])
