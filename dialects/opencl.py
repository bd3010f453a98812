"""OpenCL's names for what ops do. OpenCL C calls these functions, and so does LLVM for SPIR-V."""

import re

from xdsl.dialects import gpu
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.types import bit_width

WORK_ITEM_FUNCTIONS: dict[type[Operation], str] = {
    gpu.ThreadIdOp: "get_local_id",
    gpu.BlockIdOp: "get_group_id",
    gpu.BlockDimOp: "get_local_size",
    gpu.GridDimOp: "get_num_groups",
}

FUNCTIONS = {
    "arith.minsi": "min",
    "arith.maxsi": "max",
    "arith.minui": "min",
    "arith.maxui": "max",
    "arith.minnumf": "fmin",
    "arith.maxnumf": "fmax",
    "math.absf": "fabs",
    "math.ctpop": "popcount",
    "math.powf": "pow",
    "math.roundeven": "rint",
    **{
        f"math.{name}": name
        for names in (
            "sqrt floor ceil trunc round copysign fma",
            "exp exp2 expm1 log log2 log10 log1p cbrt erf",
            "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
        )
        for name in names.split()
    },
}
"""By the name of an op whose operands and result have one type."""


def atomic_add(type_: Attribute) -> str:
    return "atom_add" if bit_width(type_) == 64 else "atomic_add"


def stem(hint: str) -> str:
    """Followed by `_` and a number, it is unlike OpenCL's keywords, types and macros."""
    return "_".join(re.findall("[a-z][a-z0-9]*", hint.lower()))
