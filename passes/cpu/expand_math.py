from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.cpu import angles, exact, exponentials, logarithms
from gpuopt.passes.cpu.floats import FORMATS, FROM_LIBRARY
from gpuopt.passes.rewriting import replace
from gpuopt.passes.utils.symbols import Functions

_EVERYWHERE: dict[str, Callable[..., Value]] = {
    "math.exp": exponentials.exp,
    "math.log": logarithms.log,
    "math.rsqrt": lambda b, x, form: 1 / b.math("sqrt", x),
    "mathx.hypot": exact.hypot,
    "mathx.sinpi": angles.sinpi,
    "mathx.cospi": angles.cospi,
}
_IN_LANES: dict[str, Callable[..., Value]] = {
    "math.exp2": exponentials.exp2,
    "math.expm1": exponentials.expm1,
    "math.sinh": exponentials.sinh,
    "math.cosh": exponentials.cosh,
    "math.tanh": exponentials.tanh,
    "math.log2": logarithms.log2,
    "math.log10": logarithms.log10,
    "math.log1p": logarithms.log1p,
    "math.powf": logarithms.power,
    "math.sin": angles.sin,
    "math.cos": angles.cos,
    "math.tan": angles.tan,
    "math.atan": angles.atan,
    "math.atan2": angles.atan2,
    "mathx.exp10": exponentials.exp10,
    "mathx.fmod": exact.fmod,
    "mathx.ldexp": exact.ldexp,
    "mathx.logb": exact.logb,
}
_EXPANSIONS = _EVERYWHERE | _IN_LANES


@dataclass(frozen=True)
class ExpandMath(ModulePass):
    """Write the host's mathematical functions as arithmetic, so that loops vectorise.

    `exp`, `log`, `hypot` and what the C library lacks are expanded everywhere. The others are only
    where lanes in lockstep need them, since the library is faster for one number. It also gets
    the rare arguments that are hard, such as huge angles.
    Results are within 3 units in the last place, subnormals included.

        %y = math.exp %x : f32

    becomes a split of `%x` into n ln 2 + r, a polynomial in r, and a scaling by 2 to the n.
    """

    name = "expand-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            ops = nested_ops(function)
            loops = [Lanes(loop) for loop in ops if llvmx.LANES in loop.attributes]
            varying = {value.owner for lanes in loops for value in lanes.varying}
            for inner in filter(is_expanded, ops):
                if inner.name in _EVERYWHERE or inner in varying:
                    b, form = Builder.before(inner), FORMATS[inner.results[0].type]
                    result = _EXPANSIONS[inner.name](b, *b.values(inner.operands), form)
                    replace(inner, [result.ssa])


def is_expanded(op: Operation) -> bool:
    """Whether vector code can compute this function."""
    is_known = op.name in _EXPANSIONS and op.results[0].type in FORMATS
    return is_known and FROM_LIBRARY not in op.attributes


def wants_lanes(op: Operation) -> bool:
    """Whether it is a function that vectorises in lockstep, and not otherwise."""
    return op.name in _IN_LANES and is_expanded(op)
