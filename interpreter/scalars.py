"""Arithmetic and `ub`. Floats round after every op, and are never contracted or regrouped."""

import math
import operator
import re
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import arith, ub
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, MemRefType, TupleType
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import fa, place
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.types import bit_width, is_float, is_scalar
from gpuopt.interpreter import numbers
from gpuopt.interpreter.buffers import Buffer, View
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.formulas import Constant, Formula, shortened
from gpuopt.interpreter.numbers import dtype_of, quotient, saturated, signed, unsigned, wrapped

_ON_SIGNED: dict[str, Formula] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "divsi": quotient,
    "remsi": lambda a, b: a - b * quotient(a, b),
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
    "minsi": min,
    "maxsi": max,
    "absi": abs,
    **dict.fromkeys(("extsi", "trunci", "index_cast"), int),
}
_ON_UNSIGNED: dict[str, Formula] = {
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": lambda a, b: -(-a // b),
    "minui": min,
    "maxui": max,
    "extui": int,
    "ctpop": int.bit_count,
}
_SHIFTS: dict[str, Formula] = {
    "shli": lambda a, count, width: a << count,
    "shrsi": lambda a, count, width: signed(a, width) >> count,
    "shrui": lambda a, count, width: unsigned(a, width) >> count,
}
_WITH_WIDTH: dict[str, Formula] = {
    "ctlz": lambda width, a: width - unsigned(a, width).bit_length(),
    "mulhisi": lambda width, a, b: a * b >> width,
    "mulhiui": lambda width, a, b: unsigned(a, width) * unsigned(b, width) >> width,
}
_ON_FLOATS: dict[str, Formula] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "negf": operator.neg,
    "minimumf": numbers.minimum,
    "maximumf": numbers.maximum,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
    "absf": abs,
    "roundeven": np.rint,
    "round": numbers.round_away,
    "fma": numbers.fused_multiply_add,
    **dict.fromkeys(("extf", "truncf"), operator.pos),
    **{name: getattr(np, name) for name in ("sqrt", "floor", "ceil", "trunc", "copysign")},
    **{name: getattr(np, name) for name in ("fmod", "nextafter", "ldexp")},
}
_ON_DOUBLES: dict[str, Formula] = {
    "powf": np.power,
    "erf": math.erf,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp10": lambda x: np.power(10, x),
    "hypot": np.hypot,
    "sinpi": numbers.sinpi,
    "cospi": numbers.cospi,
    **{n: partial(numbers.in_c, n) for n in ("erfc", "tgamma", "lgamma", "logb", "remainder")},
    **{
        n: getattr(np, n) for n in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt")
    },
    **{n: getattr(np, n) for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{n: getattr(np, n) for n in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")},
}
"""Computed with 64 bits and then rounded. Other devices may be off in the last places."""


def named(name: str, source: Attribute, result: Attribute) -> Formula | None:
    """The function that an op of this name computes, given its operands' type and its result's."""
    name, width, to = name.partition(".")[2], bit_width(source), bit_width(result)
    if name in _ON_SIGNED or name in _ON_UNSIGNED:
        function = _ON_SIGNED.get(name) or _ON_UNSIGNED[name]
        if name in _ON_SIGNED and min(width, to) > 1:
            return _wrapping(function, to)
        read = signed if name in _ON_SIGNED else unsigned
        return lambda *xs: wrapped(function(*[read(x, width) for x in xs]), to)
    if name in _SHIFTS:
        return lambda a, count: wrapped(_SHIFTS[name](a, count % width, width), to)
    if name in _WITH_WIDTH:
        return lambda *xs: wrapped(_WITH_WIDTH[name](width, *xs), to)
    if name in ("fptosi", "fptoui"):
        low = -(1 << to - 1) if name == "fptosi" else 0
        return lambda x: wrapped(saturated(x, low, low + (1 << to) - 1), to)
    dtype = dtype_of(result)
    if name == "bitcast":
        given = dtype_of(source).type
        return lambda x: given(x).view(dtype) if is_float(result) else int(given(x).view(dtype))
    if name == "sitofp":
        return lambda x: np.int64(signed(x, width)).astype(dtype)
    if name == "uitofp":
        return lambda x: np.uint64(unsigned(x, width)).astype(dtype)
    if name in _ON_DOUBLES:
        return lambda *xs: dtype.type(_ON_DOUBLES[name](*map(np.float64, xs)))
    if name in ("fma", "extf", "truncf"):
        return lambda *xs: dtype.type(_ON_FLOATS[name](*xs))
    return _ON_FLOATS.get(name)


def _wrapping(function: Formula, width: int) -> Formula:
    half, mask = 1 << width - 1, (1 << width) - 1
    return lambda *xs: (function(*xs) + half & mask) - half


def _comparison(op: arith.CmpiOp | arith.CmpfOp) -> Formula:
    number, width = op.predicate.value.data, bit_width(op.lhs.type)
    if isinstance(op, arith.CmpiOp):
        predicate = arith.CMPI_COMPARISON_OPERATIONS[number]
        holds, read = getattr(operator, predicate[-2:]), unsigned if predicate[0] == "u" else signed
        if read is signed and width > 1:
            return lambda a, b: 1 if holds(a, b) else 0
        if read is unsigned:
            mask = (1 << width) - 1
            return lambda a, b: 1 if holds(a & mask, b & mask) else 0
        return lambda a, b: int(holds(read(a, width), read(b, width)))
    predicate = arith.CMPF_COMPARISON_OPERATIONS[number]
    of_nan = predicate[0] in "ut"
    fixed = {"true": True, "false": False, "ord": True, "uno": False}.get(predicate)
    holds = getattr(operator, predicate[1:]) if fixed is None else lambda x, y: fixed
    return lambda x, y: int(of_nan if x != x or y != y else holds(x, y))


def formula_of(op: Operation) -> Formula | None:
    """None unless it is an op on scalars that has a meaning here."""
    match op:
        case arith.ConstantOp(value=IntegerAttr() | FloatAttr() as attribute) if is_scalar(
            op.result.type
        ):
            return Constant(numbers.scalar(attribute.value.data, op.result.type))
        case ub.PoisonOp():
            return lambda: blank(op.result.type)
        case arith.SelectOp():
            return shortened(op, lambda holds, chosen, otherwise: chosen if holds else otherwise)
    if op.dialect_name() not in ARITHMETIC or not op.operands:
        return None
    if not all(map(is_scalar, (*op.operand_types, *op.result_types))):
        return None
    formula = _arithmetic(op)
    return formula and shortened(op, formula)


def _arithmetic(op: Operation) -> Formula | None:
    if isinstance(op, (arith.CmpiOp, arith.CmpfOp)):
        return _comparison(op)
    formula = named(op.name, op.operands[0].type, op.results[0].type)
    if formula is None or not re.search("(div|rem)[su]i", op.name):
        return formula

    def divide(a: int, b: int) -> Any:
        if not b:
            raise undefined(op, "divides by zero")
        return formula(a, b)

    return divide


def blank(type_: Attribute) -> Any:
    """What stands for poison: it may be passed along, computed with, or copied as a row."""
    match type_:
        case fa.ArrayType():
            return []
        case TupleType():
            return tuple(map(blank, type_.types))
        case place.BufferType() if type_ != place.records:
            return Buffer(type_.element, [], counted=False)
        case MemRefType():
            return View([])
    return numbers.scalar(0, type_) if is_scalar(type_) else None
