from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass

from gpuopt.dialects.regions import nested_ops

_RELAXED = (
    FastMathFlag.REASSOC,
    FastMathFlag.NO_SIGNED_ZEROS,
    FastMathFlag.ALLOW_RECIP,
    FastMathFlag.APPROX_FUNC,
)


@dataclass(frozen=True)
class FastMath(ModulePass):
    """Let float arithmetic be regrouped and approximated, as `--fast-math` asks.

    NaN and infinity keep their meaning.

        arith.addf %a, %b

    becomes

        arith.addf %a, %b fastmath<reassoc,nsz,arcp,afn>
    """

    name = "fast-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        allow(op, *_RELAXED)


def allow(root: Operation | Region, *flags: FastMathFlag) -> None:
    """Add fast-math flags to the float arithmetic inside `root`."""
    for op in nested_ops(root):
        old = op.properties.get("fastmath")
        if isinstance(old, arith.FastMathFlagsAttr) and not isinstance(op, arith.CmpfOp):
            op.properties["fastmath"] = arith.FastMathFlagsAttr([*old.data, *flags])
