"""Arithmetic as LLVM instructions."""

from collections.abc import Sequence

from xdsl.dialects import arith, llvm, ub
from xdsl.dialects.builtin import IntegerType
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import llvmx
from gpuopt.dialects.folding import constant_of, never_wraps
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.types import bit_width, f32, i1
from gpuopt.dialects.upstream.llvm import UIToFPOp
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.rewriting import error

_INSTRUCTIONS: dict[str, type[Operation]] = {
    "addi": llvm.AddOp,
    "subi": llvm.SubOp,
    "muli": llvm.MulOp,
    "divsi": llvm.SDivOp,
    "divui": llvm.UDivOp,
    "remsi": llvm.SRemOp,
    "remui": llvm.URemOp,
    "andi": llvm.AndOp,
    "ori": llvm.OrOp,
    "xori": llvm.XOrOp,
    "shli": llvm.ShlOp,
    "shrsi": llvm.AShrOp,
    "shrui": llvm.LShrOp,
    "addf": llvm.FAddOp,
    "subf": llvm.FSubOp,
    "mulf": llvm.FMulOp,
    "divf": llvm.FDivOp,
    "negf": llvm.FNegOp,
    "select": llvm.SelectOp,
    "extsi": llvm.SExtOp,
    "extui": llvm.ZExtOp,
    "trunci": llvm.TruncOp,
    "extf": llvm.FPExtOp,
    "truncf": llvm.FPTruncOp,
    "sitofp": llvm.SIToFPOp,
    "bitcast": llvm.BitcastOp,
}
_INTRINSICS = {
    "minsi": "smin",
    "maxsi": "smax",
    "minui": "umin",
    "maxui": "umax",
    "minimumf": "minimum",
    "maximumf": "maximum",
    "minnumf": "minnum",
    "maxnumf": "maxnum",
    "fptosi": "fptosi.sat",
    "fptoui": "fptoui.sat",
    "absf": "fabs",
    **{n: n for n in ("sqrt", "floor", "ceil", "trunc", "roundeven", "copysign", "fma", "ctpop")},
}
_LIBRARY = {
    "powf": "pow",
    **{
        name: name
        for names in (
            "exp exp2 expm1 log log2 log10 log1p cbrt erf round",
            "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
            "rsqrt erfc tgamma lgamma logb exp10 sinpi cospi hypot fmod remainder nextafter ldexp",
        )
        for name in names.split()
    },
}
_WIDENINGS: dict[str, type[Operation]] = {"mulhisi": llvm.SExtOp, "mulhiui": llvm.ZExtOp}
_ROUNDING = (llvm.FAddOp, llvm.FSubOp, llvm.FMulOp, llvm.FDivOp)


def compute(f: Function, name: str, result: Attribute, *operands: SSAValue) -> SSAValue | None:
    """The op of this name, on scalars or vectors, if it is an instruction or an intrinsic."""
    name = name.partition(".")[2]
    if name in _INSTRUCTIONS:
        return f.op(_INSTRUCTIONS[name], result, *operands)
    if name == "ctlz":
        return f.intrinsic(name, result, *operands, f.constant(0, i1))
    if name in _WIDENINGS:
        return _upper_half(f, _WIDENINGS[name], *operands)
    return f.intrinsic(_INTRINSICS[name], result, *operands) if name in _INTRINSICS else None


def _upper_half(f: Function, widen: type[Operation], x: SSAValue, y: SSAValue) -> SSAValue:
    width = bit_width(x.type)
    wide = IntegerType(2 * width)
    product = f.binary(llvm.MulOp, f.op(widen, wide, x), f.op(widen, wide, y))
    return f.op(llvm.TruncOp, x.type, f.binary(llvm.LShrOp, product, width))


def library_function(op: Operation) -> str | None:
    """The function of C's or libdevice's that computes this op, if no instruction does."""
    name = _LIBRARY.get(op.name.partition(".")[2])
    return name and name + "f" * (op.results[0].type == f32)


def instruction(
    f: Function, op: Operation, type_: Attribute, operands: Sequence[SSAValue]
) -> SSAValue:
    """The op, with its flags, on these scalars or vectors."""
    if (result := compute(f, op.name, type_, *operands)) is None:
        raise error(op, f"'{op.name}' cannot be lowered to LLVM")
    if isinstance(result.owner, _ROUNDING):
        given = op.properties.get("fastmath")
        flags = given.data if isinstance(given, arith.FastMathFlagsAttr) else ()
        result.owner.fastmathFlags = llvm.FastMathAttr([*flags, FastMathFlag.ALLOW_CONTRACT])
    elif isinstance(result.owner, llvm.ArithmeticBinOpOverflow) and never_wraps(op):
        result.owner.overflowFlags = llvmx.NO_SIGNED_WRAP
    return result


def _plain(f: Function, op: Operation) -> Sequence[SSAValue]:
    if name := library_function(op):
        return [f.lowering.call_maths(f, name, f.operands(op))]
    return [instruction(f, op, f.types(op)[0], f.operands(op))]


def _constant(f: Function, op: arith.ConstantOp | ub.PoisonOp) -> Sequence[SSAValue]:
    """Poison becomes zero: it may be packed beside other bits, or released as a null buffer."""
    number = constant_of(op.result)
    return [f.constant(0 if number is None else number, *f.types(op))]


def _compare(f: Function, op: arith.CmpiOp | arith.CmpfOp) -> Sequence[SSAValue]:
    left, right = f.operands(op)
    number = op.predicate.value.data
    if isinstance(op, arith.CmpiOp):
        return [f.compare(arith.CMPI_COMPARISON_OPERATIONS[number], left, right)]
    predicate = arith.CMPF_COMPARISON_OPERATIONS[number]
    if predicate in ("false", "true"):
        return [f.constant(predicate == "true", i1)]
    return [f.value(llvm.FCmpOp(left, right, predicate))]


SCALARS: Rules = {
    **dict.fromkeys(ARITHMETIC, _plain),
    arith.ConstantOp: _constant,
    ub.PoisonOp: _constant,
    arith.CmpiOp: _compare,
    arith.CmpfOp: _compare,
    arith.IndexCastOp: lambda f, op: [f.resize(f[op.input], *f.types(op), signed=True)],
    arith.UIToFPOp: lambda f, op: [f.value(UIToFPOp(f[op.input], *f.types(op)))],
}
