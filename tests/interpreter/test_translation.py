"""The short cuts that the interpreter takes give what the plain meanings do."""

from itertools import product

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block

import gpuopt
from gpuopt.dialects.types import bit_width, f32, f64, i1, i8, i32, i64, index, is_float
from gpuopt.interpreter.formulas import Short
from gpuopt.interpreter.numbers import scalar
from gpuopt.interpreter.scalars import formula_of

INTEGERS = i1, i8, i32, i64, index
ON_INTEGERS = "Addi Subi Muli AndI OrI XOrI DivSI DivUI RemSI RemUI MinSI MaxSI"


def edges(type_):
    if is_float(type_):
        return [scalar(x, type_) for x in (0.0, -0.0, 0.1, -3.0, 3e38, np.inf, np.nan)]
    half = 1 << bit_width(type_) - 1
    return [0, 1] if type_ == i1 else [0, 1, -1, 7, -7, half - 1, -half]


def ops():
    for type_ in INTEGERS:
        x, y = Block(arg_types=[type_] * 2).args
        yield from (getattr(arith, f"{name}Op")(x, y) for name in ON_INTEGERS.split())
        yield from (arith.CmpiOp(x, y, name) for name in arith.CMPI_COMPARISON_OPERATIONS)
        for other in (other for other in INTEGERS if other != type_):
            if isinstance(type_, IndexType) or isinstance(other, IndexType):
                yield arith.IndexCastOp(x, other)
            elif bit_width(other) < bit_width(type_):
                yield arith.TruncIOp(x, other)
            else:
                yield from (arith.ExtSIOp(x, other), arith.ExtUIOp(x, other))
    for type_ in f32, f64:
        x, y = Block(arg_types=[type_] * 2).args
        yield from (getattr(arith, f"{name}fOp")(x, y) for name in ("Add", "Sub", "Mul", "Div"))
        yield from (arith.CmpfOp(x, y, name) for name in arith.CMPF_COMPARISON_OPERATIONS)


def outcome(function, operands):
    try:
        with np.errstate(all="ignore"):
            return repr(function(*operands))
    except gpuopt.RunError as error:
        return error.message


def test_short_forms_agree_with_their_formulas():
    shorts = [(op, short) for op in ops() if isinstance(short := formula_of(op), Short)]
    assert len(shorts) > 100
    for op, short in shorts:
        text = short.expression.format("xs[0]", "xs[1]", call="formula(*xs)")
        quick = eval(f"lambda *xs: {text}", {"formula": short.formula})
        for operands in product(*map(edges, op.operand_types)):
            assert outcome(quick, operands) == outcome(short.formula, operands), (op, operands)


@pytest.mark.parametrize("depth", [3, 16, 17, 40])
def test_loops_nest_deeper_than_in_python(depth):
    loops = "".join(f"for (int 32 i{k} to {1 + (k % 8 == 0)}) " for k in range(depth))
    source = f"int 32 Count() {{ int 32 n = 0; {loops} n += 1; return n; }}"
    assert gpuopt.compile(source, "polycute", device="interp")() == 2 ** -(-depth // 8)
