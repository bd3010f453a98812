"""The bodies of the named ops of `linalg`, which their custom form leaves out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerType, i1
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects.upstream.keywords import Keyword

_Constructor = Callable[..., Operation]

_UNARY: dict[str, _Constructor] = {
    "exp": math.ExpOp,
    "log": math.LogOp,
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "floor": math.FloorOp,
    "negf": arith.NegfOp,
    "reciprocal": lambda x: arith.DivfOp(arith.ConstantOp(FloatAttr(1.0, x.type)), x),
    "round": math.RoundOp,
    "sqrt": math.SqrtOp,
    "rsqrt": math.RsqrtOp,
    "square": lambda x: arith.MulfOp(x, x),
    "tanh": math.TanhOp,
    "erf": math.ErfOp,
}
BINARY: dict[str, tuple[_Constructor | None, _Constructor | None]] = {
    "add": (arith.AddfOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp),
    "div": (arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (None, arith.DivUIOp),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp),
    "powf": (math.PowFOp, None),
}
"""For floats, and for integers."""
_LOGICAL: dict[str, _Constructor] = {"add": arith.OrIOp, "mul": arith.AndIOp}
_SYNONYMS = {"sum": "add", "max": "max_signed", "min": "min_signed"}


def build_body(
    function: str, types: Sequence[Attribute], properties: Mapping[str, Attribute]
) -> Region:
    """`types` are those of the inputs' elements, and then of the output's."""
    words = {name: word.data for name, word in properties.items() if isinstance(word, Keyword)}
    unsigned = words.get("cast") == "cast_unsigned" or function.endswith("_unsigned")
    block = Block(arg_types=types)
    *inputs, output = block.args

    def cast(value: SSAValue) -> SSAValue:
        return _convert(value, output.type, unsigned)

    with ImplicitBuilder(block):
        match function, inputs:
            case "fill" | "copy", [x]:
                result = cast(x)
            case "elemwise_unary", [x]:
                result = _apply(words.get("fun", "exp"), cast(x))
            case "elemwise_binary", [x, y]:
                result = _apply(words.get("fun", "add"), cast(x), cast(y))
            case "select", [condition, x, y]:
                result = arith.SelectOp(condition, x, y).result
            case "product", [x, y]:
                result = _apply("add", output, _apply("mul", cast(x), cast(y)))
            case "product", [x, y, x_zero, y_zero]:
                left = _apply("sub", cast(x), cast(x_zero))
                right = _apply("sub", cast(y), cast(y_zero))
                result = _apply("add", output, _apply("mul", left, right))
            case _, [x, _] if function.startswith("pool_"):
                result = _apply(function.removeprefix("pool_"), output, cast(x))
            case _:
                result = _apply(function, *inputs)
        YieldOp(result)
    return Region(block)


def _apply(function: str, *operands: SSAValue) -> SSAValue:
    function, constructor = _SYNONYMS.get(function, function), None
    if len(operands) == 1 and isinstance(operands[0].type, AnyFloat):
        constructor = _UNARY.get(function)
    elif len(operands) == 2 and function in BINARY:
        constructor = BINARY[function][not isinstance(operands[0].type, AnyFloat)]
        constructor = _LOGICAL.get(function, constructor) if operands[0].type == i1 else constructor
    if constructor is None:
        types = ", ".join(str(operand.type) for operand in operands)
        raise ValueError(f"this op cannot take inputs of ({types})")
    return constructor(*operands).results[0]


def _convert(value: SSAValue, target: Any, unsigned: bool) -> SSAValue:
    source = value.type
    constructor: _Constructor
    if source == target:
        return value
    if isinstance(source, IndexType) and isinstance(target, IntegerType):
        constructor = arith.IndexCastOp
    elif isinstance(source, AnyFloat) and isinstance(target, AnyFloat):
        constructor = arith.ExtFOp if target.bitwidth > source.bitwidth else arith.TruncFOp
    elif isinstance(source, AnyFloat) and isinstance(target, IntegerType):
        constructor = arith.FPToUIOp if unsigned else arith.FPToSIOp
    elif isinstance(source, IntegerType) and isinstance(target, AnyFloat):
        constructor = arith.UIToFPOp if unsigned else arith.SIToFPOp
    elif isinstance(source, IntegerType) and isinstance(target, IntegerType):
        widen = arith.ExtUIOp if unsigned else arith.ExtSIOp
        constructor = widen if target.bitwidth > source.bitwidth else arith.TruncIOp
    else:
        raise ValueError(f"this op cannot convert {source} to {target}")
    return constructor(value, target).results[0]
