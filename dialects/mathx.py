"""`mathx`: the functions that xDSL's `math` lacks, and that its ops cannot compute as well.

Those on floats mean what C's functions of the same names do. Like all arithmetic, none has an
effect or can fault.
"""

from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, AnySignlessIntegerType, i32
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Dialect, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    irdl_to_attr_constraint,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

ARITHMETIC = ("arith", "math", "mathx")
"""The dialects whose ops only compute scalars from scalars."""


def is_approximate(op: Operation) -> bool:
    """Whether a device may compute it with a quick instruction whose error is its own affair."""
    flags = op.properties.get("fastmath")
    return isinstance(flags, arith.FastMathFlagsAttr) and FastMathFlag.APPROX_FUNC in flags.data


class _Function(IRDLOperation):
    traits = traits_def(Pure())

    def __init__(self, *operands: SSAValue):
        super().__init__(operands=operands, result_types=[operands[0].type])


class _OfFloat(_Function):
    T: ClassVar = VarConstraint("T", irdl_to_attr_constraint(AnyFloat))
    x = operand_def(T)
    result = result_def(T)

    assembly_format = "$x attr-dict `:` type($result)"


class _OfTwoFloats(_Function):
    T: ClassVar = VarConstraint("T", irdl_to_attr_constraint(AnyFloat))
    x = operand_def(T)
    y = operand_def(T)
    result = result_def(T)

    assembly_format = "$x `,` $y attr-dict `:` type($result)"


class _OfTwoIntegers(_Function):
    T: ClassVar = VarConstraint("T", irdl_to_attr_constraint(AnySignlessIntegerType))
    x = operand_def(T)
    y = operand_def(T)
    result = result_def(T)

    assembly_format = "$x `,` $y attr-dict `:` type($result)"


@irdl_op_definition
class LdexpOp(_Function):
    """`x` times 2 to the power of `exponent`, rounded once."""

    name = "mathx.ldexp"
    T: ClassVar = VarConstraint("T", irdl_to_attr_constraint(AnyFloat))
    x = operand_def(T)
    exponent = operand_def(i32)
    result = result_def(T)

    assembly_format = "$x `,` $exponent attr-dict `:` type($result)"


def _define(shape: type[_Function], **meanings: str) -> list[type[_Function]]:
    return [
        irdl_op_definition(
            type(f"{name.title()}Op", (shape,), {"name": f"mathx.{name}", "__doc__": meaning})
        )
        for name, meaning in meanings.items()
    ]


MathX = Dialect(
    "mathx",
    [
        *_define(
            _OfFloat,
            erfc="1 - erf(x), without the cancellation.",
            tgamma="The gamma function.",
            lgamma="The logarithm of the magnitude of the gamma function.",
            logb="The exponent of `x`, as a float.",
            exp10="10 to the power of `x`.",
            sinpi="The sine of pi times `x`.",
            cospi="The cosine of pi times `x`.",
        ),
        *_define(
            _OfTwoFloats,
            hypot="The root of the sum of the squares, which do not overflow on the way.",
            fmod="What is left of `x / y`, if the quotient is rounded towards zero.",
            remainder="What is left of `x / y`, if the quotient is rounded to the nearest.",
            nextafter="The neighbour of `x` in the direction of `y`.",
        ),
        *_define(
            _OfTwoIntegers,
            mulhisi="The upper half of the product of two signed integers.",
            mulhiui="The upper half of the product of two unsigned integers.",
        ),
        LdexpOp,
    ],
    [],
)
