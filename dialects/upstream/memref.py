"""`memref`: the syntax of globals, casts, copies and atomics, and the ops that xDSL lacks."""

from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I32,
    I64,
    AffineMapAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, NoMemoryEffect

from gpuopt.dialects.types import is_integer
from gpuopt.dialects.upstream.definitions import (
    add_verifier,
    allow_properties,
    allow_types,
    extend,
    replace_verifier,
)
from gpuopt.dialects.upstream.dense import parse_resource, print_elements
from gpuopt.dialects.upstream.keywords import parse_one_of
from gpuopt.dialects.upstream.rules import (
    require_operator,
    verify_elements,
    verify_expansion,
    verify_regrouping,
)
from gpuopt.dialects.upstream.syntax import (
    Syntax,
    declarative,
    expect,
    parse_dictionary,
    parse_indices,
    print_dictionary,
    write,
)
from gpuopt.dialects.verification import require, require_types

ATOMIC_KINDS = (
    *("addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu"),
    *("mulf", "muli", "ori", "andi", "maxnumf", "minnumf"),
)
"""The `kind` of `memref.atomic_rmw`, and the `reductions` of `affine.parallel`, by number."""

_AnyMemRef = MemRefType | UnrankedMemRefType


@irdl_op_definition
class AssumeAlignmentOp(IRDLOperation):
    """A promise about an address. Unlike xDSL's, which follows a later MLIR, it has no result."""

    name = "memref.assume_alignment"
    memref = operand_def(MemRefType)
    alignment = prop_def(IntegerAttr[I32])

    assembly_format = "$memref `,` $alignment attr-dict `:` type($memref)"


@irdl_op_definition
class GenericAtomicRMWOp(IRDLOperation):
    """Atomically replaces an element with what the body makes of it."""

    name = "memref.generic_atomic_rmw"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def()
    body = region_def("single_block")

    @classmethod
    def parse(cls, parser: Parser) -> "GenericAtomicRMWOp":
        operand = parser.parse_unresolved_operand()
        indices = parse_indices(parser, parser.Delimiter.SQUARE)
        expect(parser, ":")
        type_ = parse_memref_type(parser)
        return cls(
            operands=[parser.resolve_operand(operand, type_), indices],
            result_types=[type_.element_type],
            regions=[parser.parse_region()],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        write(printer, " ", self.memref, "[", self.indices, "] : ", self.memref.type, " ")
        printer.print_region(self.body)
        print_dictionary(printer, self)

    def verify_(self) -> None:
        _verify_element(self)
        block = self.body.block
        require(isinstance(last := block.last_op, AtomicYieldOp), "it must end in 'atomic_yield'")
        assert last is not None
        types = [*block.arg_types, *last.operand_types]
        require_types("the old and the new element", types, [self.result.type] * 2)


@irdl_op_definition
class AtomicYieldOp(IRDLOperation):
    name = "memref.atomic_yield"
    value = operand_def()

    traits = traits_def(IsTerminator(), HasParent(GenericAtomicRMWOp))
    assembly_format = "$value attr-dict `:` type($value)"


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    """The same elements, with the sizes that `shape` holds."""

    name = "memref.reshape"
    source = operand_def(_AnyMemRef)
    shape = operand_def(MemRefType)
    result = result_def(_AnyMemRef)

    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        (source, shape), result = self.operand_types, self.result.type
        assert isinstance(source, _AnyMemRef) and isinstance(result, _AnyMemRef)
        assert isinstance(shape, MemRefType)
        require_types("the result's elements", [result.element_type], [source.element_type])
        is_row = shape.get_num_dims() == 1 and is_integer(shape.element_type)
        require(is_row, "its shape must be a row of integers")


@irdl_op_definition
class ReallocOp(IRDLOperation):
    """As C's `realloc`."""

    name = "memref.realloc"
    source = operand_def(MemRefType)
    size = opt_operand_def(IndexType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        verify_elements(self)
        old, new = _shape_of(self.source), _shape_of(self.result)
        require(len(old) == len(new) == 1, "its memrefs must have one dimension")
        fits = (self.size is not None) == (DYNAMIC_INDEX in new)
        require(fits, "it takes a size just if that of its result is dynamic")


@irdl_op_definition
class TransposeOp(IRDLOperation):
    """A view whose dimensions are permuted."""

    name = "memref.transpose"
    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)

    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> "TransposeOp":
        operand = parser.parse_unresolved_operand()
        permutation = AffineMapAttr(parser.parse_affine_map())
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        source = parser.resolve_operand(operand, parser.parse_type())
        expect(parser, "to")
        return cls(
            operands=[source],
            result_types=[parser.parse_type()],
            properties={"permutation": permutation},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        write(printer, " ", self.source, f" {self.permutation.data}")
        print_dictionary(printer, self, "permutation")
        write(printer, " : ", self.source.type, " to ", self.result.type)

    def verify_(self) -> None:
        verify_elements(self)
        axes, moved = AffineMap.identity(len(_shape_of(self.source))), self.permutation.data
        permutes = len(moved.results) == len(axes.results) and {*moved.results} == {*axes.results}
        require(permutes, "its map must be a permutation of the dimensions")


def _shape_of(value: SSAValue) -> tuple[int, ...]:
    assert isinstance(value.type, MemRefType)
    return value.type.get_shape()


def parse_memref_type(parser: Parser) -> MemRefType:
    start = parser.pos
    if not isinstance(type_ := parser.parse_type(), MemRefType):
        parser.raise_error("expected a memref type with a rank", start)
    return type_


def _verify_element(op: GenericAtomicRMWOp | memref.AtomicRMWOp) -> None:
    type_ = op.memref.type
    assert isinstance(type_, MemRefType)
    require(len(op.indices) == type_.get_num_dims(), "expected an index for each dimension")
    require_types("the result", op.result_types, [type_.element_type])


def _verify_atomic(op: memref.AtomicRMWOp) -> None:
    require(0 <= op.kind.value.data < len(ATOMIC_KINDS), "its kind is unknown")
    require_operator(ATOMIC_KINDS[op.kind.value.data], op.result.type)
    _verify_element(op)


def _parse_atomic(parser: Parser) -> Operation:
    kind = IntegerAttr(ATOMIC_KINDS.index(parse_one_of(parser, ATOMIC_KINDS)), i64)
    operands = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    indices = parse_indices(parser, parser.Delimiter.SQUARE)
    attributes = parser.parse_optional_attr_dict()
    expect(parser, ":")
    type_ = parser.parse_function_type()
    return memref.AtomicRMWOp.build(
        operands=[*parser.resolve_operands(operands, type_.inputs.data, parser.pos), indices],
        result_types=type_.outputs.data,
        properties={"kind": kind},
        attributes=attributes,
    )


def _print_atomic(printer: Printer, op: memref.AtomicRMWOp) -> None:
    kind = ATOMIC_KINDS[op.kind.value.data]
    write(printer, f" {kind} ", [op.value, op.memref], "[", op.indices, "]")
    print_dictionary(printer, op, "kind")
    write(printer, " : (", [op.value.type, op.memref.type], ") -> ", op.result.type)


def _parse_global(parser: Parser) -> Operation:
    visibility = parser.parse_optional_str_literal()
    constant, name = parser.parse_optional_keyword("constant"), parser.parse_symbol_name()
    expect(parser, ":")
    type_ = parse_memref_type(parser)
    tensor: TensorType[Any] = TensorType(type_.element_type, type_.get_shape())
    value: UnitAttr | DenseIntOrFPElementsAttr | None = None
    if parser.parse_optional_punctuation("="):
        if parser.parse_optional_keyword("uninitialized"):
            value = UnitAttr()
        elif parser.parse_optional_keyword("dense_resource"):
            value = parse_resource(parser, tensor)
        else:
            expect(parser, "dense")
            value = parser.parse_dense_int_or_fp_elements_attr(tensor)
    dictionaries = parse_dictionary(parser, memref.GlobalOp)
    dictionaries["properties"] |= {
        "sym_name": name,
        "sym_visibility": StringAttr(visibility) if visibility else None,
        "type": type_,
        "initial_value": value,
        "constant": UnitAttr() if constant else None,
    }
    return memref.GlobalOp.build(**dictionaries)


def _print_global(printer: Printer, op: memref.GlobalOp) -> None:
    if (visibility := op.properties.get("sym_visibility")) is not None:
        write(printer, " ", visibility)
    write(printer, " constant " if op.constant is not None else " ")
    printer.print_symbol_name(op.sym_name)
    write(printer, " : ", op.type)
    if isinstance(op.initial_value, UnitAttr):
        write(printer, " = uninitialized")
    elif op.initial_value is not None:
        write(printer, " = ")
        print_elements(printer, op.initial_value)
    print_dictionary(printer, op, "sym_name", "sym_visibility", "type", "initial_value", "constant")


def _verify_global(op: memref.GlobalOp) -> None:
    type_, value = op.type, op.initial_value
    require(type_.has_static_shape(), "its sizes must be static")
    if isinstance(value, DenseIntOrFPElementsAttr):
        expected = TensorType(type_.element_type, type_.get_shape())
        require_types("the initial value", [value.type], [expected])


def _verify_metadata(op: memref.ExtractStridedMetaDataOp) -> None:
    verify_elements(op)
    fits = not _shape_of(op.base_buffer) and len(op.sizes) == len(_shape_of(op.source))
    require(fits, "it gives a memref of rank 0, and a size and a stride for each dimension")


def _verify_copy(op: memref.CopyOp) -> None:
    def parts(value: SSAValue) -> tuple[object, tuple[int, ...] | None]:
        type_ = value.type
        assert isinstance(type_, _AnyMemRef)
        return type_.element_type, type_.get_shape() if isinstance(type_, MemRefType) else None

    (element, shape), (other_element, other) = parts(op.source), parts(op.destination)
    require(element == other_element, "the source and the destination differ in their elements")
    if shape is not None and other is not None:
        agree = (a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(shape, other, strict=True))
        same = len(shape) == len(other) and all(agree)
        require(same, "the source and the destination differ in their shapes")


allow_properties(
    memref.GlobalOp, sym_visibility=StringAttr, initial_value=UnitAttr | DenseIntOrFPElementsAttr
)
allow_types(memref.CopyOp, source=_AnyMemRef, destination=_AnyMemRef)
allow_types(memref.RankOp, source=_AnyMemRef)
replace_verifier(memref.CopyOp, _verify_copy)
replace_verifier(memref.AtomicRMWOp, _verify_atomic)
add_verifier(memref.GlobalOp, _verify_global)
add_verifier(memref.ExtractStridedMetaDataOp, _verify_metadata)
for _view in memref.CastOp, memref.SubviewOp, memref.ReinterpretCastOp:
    add_verifier(_view, verify_elements)
add_verifier(memref.CollapseShapeOp, verify_regrouping)
add_verifier(memref.ExpandShapeOp, verify_expansion)

_CAST = "$source attr-dict `:` type($source) `to` type($dest)"
SYNTAX = {
    "memref.global": Syntax(_parse_global, _print_global),
    "memref.atomic_rmw": Syntax(_parse_atomic, _print_atomic),
    "memref.cast": declarative(memref.CastOp, _CAST),
    "memref.memory_space_cast": declarative(memref.MemorySpaceCastOp, _CAST),
    "memref.rank": declarative(memref.RankOp, "$source attr-dict `:` type($source)"),
    "memref.copy": declarative(
        memref.CopyOp,
        "$source `,` $destination attr-dict `:` type($source) `to` type($destination)",
    ),
    "memref.extract_aligned_pointer_as_index": declarative(
        memref.ExtractAlignedPointerAsIndexOp,
        "$source `:` type($source) `->` type($aligned_pointer) attr-dict",
    ),
}
DIALECT = extend(
    memref.MemRef,
    [AssumeAlignmentOp, GenericAtomicRMWOp, AtomicYieldOp, ReshapeOp, ReallocOp, TransposeOp],
)
