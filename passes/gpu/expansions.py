"""Scalar ops that OpenCL lacks, or on which its drivers disagree, spelt out in ones that it has."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import bit_width, i1, i32
from gpuopt.passes.analysis.arithmetic import relation_of

_LOGICAL = (arith.AndIOp, arith.OrIOp, arith.XOrIOp, arith.SelectOp, arith.ConstantOp)
_NARROWING = (arith.TruncIOp, arith.IndexCastOp)
_SIGNED = ("divsi", "remsi", "minsi", "maxsi", "shrsi", "extsi", "sitofp", "index_cast")


def expand(b: Builder, op: Operation) -> Sequence[Value] | None:
    """What replaces `op`, or None if it can stay."""
    if op.dialect_name() != "arith" or isinstance(op, _LOGICAL):
        return None
    if isinstance(op, (arith.MinimumfOp, arith.MaximumfOp)):
        return [_extremum(b, op)]
    if isinstance(op, (arith.FPToSIOp, arith.FPToUIOp)):
        return [_saturated(b, op)]
    if i1 in op.operand_types or (i1 in op.result_types and isinstance(op, _NARROWING)):
        return _on_wider_truth_values(b, op)
    return None


def _extremum(b: Builder, op: arith.MinimumfOp | arith.MaximumfOp) -> Value:
    """OpenCL's `fmin` and `fmax` drop a NaN, and may take either of two zeros."""
    x, y = b.values(op.operands)
    x_bits, y_bits = (b.bitcast(v, IntegerType(bit_width(x.type))) for v in (x, y))
    least = isinstance(op, arith.MinimumfOp)
    of_equals = b.bitcast(x_bits | y_bits if least else x_bits & y_bits, x.type)
    takes_x = (x < y if least else x > y) | x.ne(x)
    return b.select(x.eq(y), of_equals, b.select(takes_x, x, y))


def _saturated(b: Builder, op: arith.FPToSIOp | arith.FPToUIOp) -> Value:
    """The conversion only meets values that fit. Both bounds are exact as floats."""
    x, type_ = b.value(op.input), op.result.type
    width = bit_width(type_)
    low = -(2 ** (width - 1)) if isinstance(op, arith.FPToSIOp) else 0
    beyond = low + 2**width
    fitting = b.select((x >= float(low)) & (x < float(beyond)), x, 0.0)
    whole = op.create(operands=[fitting.ssa], result_types=[i32 if type_ == i1 else type_])
    converted = b.emit(whole).to(type_)
    return b.select(x < float(low), low, b.select(x >= float(beyond), beyond - 1, converted))


def _on_wider_truth_values(b: Builder, op: Operation) -> Sequence[Value] | None:
    """SPIR-V's truth values are no integers: they can only be combined logically, or chosen by."""
    signed = op.name.removeprefix("arith.") in _SIGNED
    if isinstance(op, arith.CmpiOp):
        signed = relation_of(op).startswith("s")
    operands, (type_,) = b.values(op.operands), op.result_types
    if isinstance(op, arith.ExtUIOp):
        return None
    if len(operands) == 1:
        if type_ == i1:
            return [(operands[0] & 1).ne(0)] if operands[0].type != i1 else operands
        return [b.select(operands[0], b.constant(-1 if signed else 1, type_), 0)]
    wide = [b.select(x, b.constant(-1 if signed else 1, i32), 0).ssa for x in operands]
    compares = isinstance(op, arith.CmpiOp)
    result = b.emit(
        op.create(operands=wide, result_types=[i1 if compares else i32], properties=op.properties)
    )
    return [result if compares else (result & 1).ne(0)]
