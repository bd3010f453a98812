"""`index`: arithmetic on `index` values, which xDSL lacks altogether."""

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Dialect, Operation
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import NoMemoryEffect, Pure

from gpuopt.dialects.upstream.keywords import BareKeyword

_BINARY = (
    *("add", "sub", "mul", "divs", "divu", "ceildivs", "ceildivu", "floordivs", "rems", "remu"),
    *("maxs", "maxu", "mins", "minu", "shl", "shrs", "shru", "and", "or", "xor"),
)


@irdl_attr_definition
class PredicateAttr(BareKeyword):
    name = "index.cmp_predicate"
    WORDS = tuple(CMPI_COMPARISON_OPERATIONS)


class BinaryOperation(IRDLOperation):
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    traits = traits_def(NoMemoryEffect())
    assembly_format = "$lhs `,` $rhs attr-dict"


class CastOperation(IRDLOperation):
    input = operand_def(IntegerType | IndexType)
    result = result_def(base(IntegerType) | base(IndexType))

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"
    pred = prop_def(PredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)

    traits = traits_def(Pure())
    assembly_format = "$pred `(` $lhs `,` $rhs `)` attr-dict"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "index.constant"
    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    name = "index.bool.constant"
    value = prop_def(BoolAttr)
    result = result_def(i1)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The bits in an `index`."""

    name = "index.sizeof"
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"


def _define(parent: type[IRDLOperation], name: str) -> type[Operation]:
    return irdl_op_definition(type(f"{name.title()}Op", (parent,), {"name": f"index.{name}"}))


DIALECT = Dialect(
    "index",
    [
        *(_define(BinaryOperation, name) for name in _BINARY),
        *(_define(CastOperation, name) for name in ("casts", "castu")),
        *(CmpOp, ConstantOp, BoolConstantOp, SizeOfOp),
    ],
    [PredicateAttr],
)
