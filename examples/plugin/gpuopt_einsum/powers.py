from xdsl.dialects.math import PowFOp

from gpuopt.passes.kit import Builder, Context, ModuleOp, ModulePass, Value, remark, rewrite


class ExpandPowers(ModulePass):
    """Multiply out small whole powers: `math.powf %x, %two` becomes `arith.mulf %x, %x`."""

    name = "expand-powers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, PowFOp, expand)


def expand(b: Builder, op: PowFOp) -> list[Value] | None:
    x, exponent = b.values(op.operands)
    if exponent.constant not in (2, 3):  # Each further product would round once more.
        return None
    remark(op, "this power is multiplied out")
    return [x * x if exponent.constant == 2 else x * x * x]
