"""The approximate instructions of NVIDIA's GPUs, for the `f32` ops that allow them."""

import math
from collections.abc import Callable, Sequence

from xdsl.dialects import llvm
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.mathx import is_approximate
from gpuopt.dialects.types import f32
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.scalars import SCALARS


def _instruction(name: str) -> Callable[..., SSAValue]:
    return lambda f, *operands: f.intrinsic(f"nvvm.{name}", f32, *operands)


def _times(f: Function, x: SSAValue, factor: float) -> SSAValue:
    return f.binary(llvm.FMulOp, x, f.constant(factor, f32))


_exp2, _log2 = _instruction("ex2.approx.f32"), _instruction("lg2.approx.f")
_sin, _cos = _instruction("sin.approx.f"), _instruction("cos.approx.f")

_APPROXIMATIONS: dict[str, Callable[..., SSAValue]] = {
    "math.sqrt": _instruction("sqrt.approx.f"),
    "math.exp2": _exp2,
    "math.exp": lambda f, x: _exp2(f, _times(f, x, math.log2(math.e))),
    "math.log2": _log2,
    "math.log": lambda f, x: _times(f, _log2(f, x), math.log(2)),
    "math.log10": lambda f, x: _times(f, _log2(f, x), math.log10(2)),
    "math.sin": _sin,
    "math.cos": _cos,
    "math.tan": lambda f, x: _instruction("div.approx.f")(f, _sin(f, x), _cos(f, x)),
}
"""LLVM itself makes `div.approx` of a division that has the flag."""


def _math(f: Function, op: Operation) -> Sequence[SSAValue]:
    if op.results[0].type == f32:
        if op.name == "math.rsqrt":  # It is within 2 units in the last place, so it needs no flag.
            return [f.intrinsic("nvvm.rsqrt.approx.f", f32, *f.operands(op))]
        if op.name in _APPROXIMATIONS and is_approximate(op):
            return [_APPROXIMATIONS[op.name](f, *f.operands(op))]
    return SCALARS["math"](f, op)


APPROXIMATIONS: Rules = {"math": _math}
