"""OpenCL's names for what ops do. OpenCL C calls these functions, and so does LLVM for SPIR-V."""

import re

from xdsl.dialects import gpu
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.mathx import is_approximate
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import bit_width, f32, is_integer

WORK_ITEM_FUNCTIONS: dict[type[Operation], str] = {
    gpu.ThreadIdOp: "get_local_id",
    gpu.BlockIdOp: "get_group_id",
    gpu.BlockDimOp: "get_local_size",
    gpu.GridDimOp: "get_num_groups",
}

_FUNCTIONS = {
    "arith.minsi": "min",
    "arith.maxsi": "max",
    "arith.minui": "min",
    "arith.maxui": "max",
    "arith.minnumf": "fmin",
    "arith.maxnumf": "fmax",
    "math.absf": "fabs",
    "math.ctpop": "popcount",
    "math.ctlz": "clz",
    "mathx.mulhisi": "mul_hi",
    "mathx.mulhiui": "mul_hi",
    "math.powf": "pow",
    "math.roundeven": "rint",
    **{
        f"math.{name}": name
        for names in (
            "sqrt rsqrt floor ceil trunc round copysign fma",
            "exp exp2 expm1 log log2 log10 log1p cbrt erf",
            "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
        )
        for name in names.split()
    },
    **{
        f"mathx.{name}": name
        for names in (
            "erfc tgamma lgamma logb exp10 sinpi cospi",
            "hypot fmod remainder nextafter ldexp",
        )
        for name in names.split()
    },
}
"""By the name of the op."""
ON_SIGNED = ("arith.minsi", "arith.maxsi", "mathx.mulhisi", "mathx.ldexp")
"""The ops whose function takes signed integers."""

_NATIVE = {
    "arith.divf": "native_divide",
    **{
        f"math.{name}": f"native_{name}"
        for name in ("sqrt", "rsqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan")
    },
}


def function(op: Operation) -> str | None:
    """The built-in function that computes this op, if no operator does."""
    is_native = op.name in _NATIVE and is_approximate(op) and op.results[0].type == f32
    return _NATIVE[op.name] if is_native else _FUNCTIONS.get(op.name)


_ATOMICS = {
    **{Change(name): name for name in ("add", "and", "or", "xor", "min", "max")},
    Change.REPLACE: "xchg",
    Change.UMIN: "min",
    Change.UMAX: "max",
}
SIGNED_CHANGES = (Change.MIN, Change.MAX)


def atomic(change: Change, type_: Attribute) -> str | None:
    """The function that makes this update, if every device with atomics of that width has one."""
    basic = bit_width(type_) == 32 or change in (Change.ADD, Change.REPLACE)
    exists = change in _ATOMICS and basic and is_integer(type_)
    return _atomic_name(_ATOMICS[change], type_) if exists else None


def compare_swap(type_: Attribute) -> str:
    return _atomic_name("cmpxchg", type_)


def _atomic_name(operation: str, type_: Attribute) -> str:
    return f"{'atom' if bit_width(type_) == 64 else 'atomic'}_{operation}"


def stem(hint: str) -> str:
    """Followed by `_` and a number, it is unlike OpenCL's keywords, types and macros."""
    return "_".join(re.findall("[a-z][a-z0-9]*", hint.lower()))
