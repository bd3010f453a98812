"""`llvm`: atomics, more casts, and vectors in `select`, `fcmp` and `getelementptr`."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from xdsl.dialects import llvm
from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import (
    I1,
    AnyFloat,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    VectorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from gpuopt.dialects.upstream import llvm_atomics
from gpuopt.dialects.upstream.definitions import add_verifier, allow_types, extend
from gpuopt.dialects.upstream.llvm_atomics import AtomicRMWOp, CompareExchangeOp, FenceOp
from gpuopt.dialects.upstream.syntax import (
    SEGMENTS,
    Dictionary,
    Syntax,
    expect,
    parse_dictionary,
    write,
)
from gpuopt.dialects.verification import require_types


class CastOperation(IRDLOperation):
    input = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, value: SSAValue, type_: Attribute):
        super().__init__(operands=[value], result_types=[type_])


@irdl_op_definition
class UIToFPOp(CastOperation):
    name = "llvm.uitofp"


@irdl_op_definition
class FPToSIOp(CastOperation):
    name = "llvm.fptosi"


@irdl_op_definition
class FPToUIOp(CastOperation):
    name = "llvm.fptoui"


@irdl_op_definition
class AddrSpaceCastOp(CastOperation):
    name = "llvm.addrspacecast"


@irdl_op_definition
class ExtractElementOp(IRDLOperation):
    """One lane of a vector."""

    name = "llvm.extractelement"
    T: ClassVar = VarConstraint("T", AnyAttr())
    vector = operand_def(VectorType.constr(T))
    index = operand_def(IntegerType)
    result = result_def(T)

    traits = traits_def(Pure())
    assembly_format = "$vector `[` $index `:` type($index) `]` attr-dict `:` type($vector)"

    def __init__(self, vector: SSAValue, index: SSAValue):
        assert isinstance(vector.type, VectorType)
        super().__init__(operands=[vector, index], result_types=[vector.type.element_type])


def compare_floats(predicate: str, lhs: SSAValue, rhs: SSAValue) -> llvm.FCmpOp:
    """`fcmp` of two scalars or of two vectors."""
    number = IntegerAttr(CMPF_COMPARISON_OPERATIONS.index(predicate), i64)
    return llvm.FCmpOp.build(
        operands=[lhs, rhs], result_types=[_like([lhs], i1)], properties={"predicate": number}
    )


def lane_addresses(base: SSAValue, element: Attribute, indices: SSAValue) -> llvm.GEPOp:
    """`getelementptr`, with an index for each lane."""
    type_: Any = _like([indices], base.type)
    return llvm.GEPOp(base, [llvm.GEP_USE_SSA_VAL], element, [indices], type_)


def _like(values: Sequence[SSAValue], element: Attribute) -> Attribute:
    """The element, or a vector of it if one of the values is a vector."""
    vectors = [value.type for value in values if isinstance(value.type, VectorType)]
    return VectorType(element, vectors[0].get_shape()) if vectors else element


def _verify_select(op: llvm.SelectOp) -> None:
    if op.cond.type != i1:
        require_types("the condition", [op.cond.type], [_like(op.results, i1)])


def _verify_comparison(op: llvm.FCmpOp) -> None:
    require_types("the second operand", [op.rhs.type], [op.lhs.type])
    require_types("the result", op.result_types, [_like(op.operands, i1)])


def _verify_addresses(op: llvm.GEPOp) -> None:
    if any(isinstance(type_, VectorType) for type_ in (*op.operand_types, *op.result_types)):
        require_types("the result", op.result_types, [_like(op.operands, op.ptr.type)])


def _parse_comparison(parser: Parser) -> Operation:
    start = parser.pos
    if (predicate := parser.parse_str_literal()) not in CMPF_COMPARISON_OPERATIONS:
        parser.raise_error("unknown predicate", start)
    names = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    dictionaries = parse_dictionary(parser, llvm.FCmpOp)
    expect(parser, ":")
    operands = parser.resolve_operands(names, [parser.parse_type()] * 2, start)
    op = compare_floats(predicate, *operands)
    op.properties |= dictionaries["properties"]
    op.attributes |= dictionaries["attributes"]
    return op


def _print_comparison(printer: Printer, op: llvm.FCmpOp) -> None:
    write(printer, f' "{CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]}" ', op.operands)
    flags = {"fastmathFlags": op.fastmathFlags} if op.fastmathFlags.data else {}
    printer.print_op_attributes(flags | op.attributes)
    write(printer, " : ", op.lhs.type)


def _flags_to_number(op: Operation) -> None:
    if isinstance(flags := op.properties.get("overflowFlags"), llvm.OverflowAttr):
        op.properties["overflowFlags"] = IntegerAttr(flags.to_int(), i32)


def _number_to_flags(op: Operation, properties: Dictionary, attributes: Dictionary) -> None:
    if isinstance(number := properties.get("overflowFlags"), IntegerAttr):
        properties["overflowFlags"] = llvm.OverflowAttr.from_int(number.value.data)


def _without(*names: str) -> Callable[[Operation, Dictionary, Dictionary], None]:
    """The `to_generic` of an op to which a later MLIR, and so xDSL, gives more properties."""

    def drop(op: Operation, properties: Dictionary, attributes: Dictionary) -> None:
        for name in names:
            properties.pop(name, None)

    return drop


def _add_bundles(op: Operation) -> None:
    op.properties.setdefault("op_bundle_sizes", DenseArrayBase.from_list(i32, []))
    op.properties.setdefault(SEGMENTS, DenseArrayBase.from_list(i32, [len(op.operands), 0]))


def _add_wrap_flags(op: Operation) -> None:
    op.properties.setdefault("noWrapFlags", IntegerAttr(0, i32))


_FLOATS = AnyFloat | VectorType
allow_types(llvm.SelectOp, cond=I1 | VectorType)
allow_types(llvm.FCmpOp, lhs=_FLOATS, rhs=_FLOATS, res=I1 | VectorType)
allow_types(
    llvm.GEPOp, ssa_indices=IntegerType | VectorType, result=llvm.LLVMPointerType | VectorType
)
add_verifier(llvm.SelectOp, _verify_select)
add_verifier(llvm.FCmpOp, _verify_comparison)
add_verifier(llvm.GEPOp, _verify_addresses)

_WRAPPING = Syntax(from_generic=_flags_to_number, to_generic=_number_to_flags)
_CALL = Syntax(from_generic=_add_bundles, to_generic=_without("op_bundle_sizes", SEGMENTS))
SYNTAX = {
    **llvm_atomics.SYNTAX,
    **dict.fromkeys(("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl"), _WRAPPING),
    **dict.fromkeys(("llvm.call", "llvm.call_intrinsic"), _CALL),
    "llvm.fcmp": Syntax(_parse_comparison, _print_comparison),
    "llvm.trunc": Syntax(to_generic=_without("overflowFlags")),
    "llvm.getelementptr": Syntax(from_generic=_add_wrap_flags, to_generic=_without("noWrapFlags")),
}
DIALECT = extend(
    llvm.LLVM,
    [
        *(UIToFPOp, FPToSIOp, FPToUIOp, AddrSpaceCastOp, ExtractElementOp),
        *(FenceOp, AtomicRMWOp, CompareExchangeOp),
    ],
)
