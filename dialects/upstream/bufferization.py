"""`bufferization`: between tensors and memrefs, under the names and syntax of MLIR 19."""

from typing import Any

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import MemRefType, TensorType, UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, opt_prop_def, result_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from gpuopt.dialects.upstream.definitions import add_verifier, allow_types, extend, replace_verifier
from gpuopt.dialects.upstream.memref import parse_memref_type
from gpuopt.dialects.upstream.rules import verify_elements
from gpuopt.dialects.upstream.syntax import Syntax, expect, write
from gpuopt.dialects.verification import require, require_types


def _tensor_of(type_: Attribute) -> Attribute:
    assert isinstance(type_, MemRefType)
    return TensorType(type_.element_type, type_.get_shape())


@irdl_op_definition
class ToMemrefOp(IRDLOperation):
    """The buffer that holds a tensor. A later MLIR, and so xDSL, calls it `to_buffer`."""

    name = "bufferization.to_memref"
    tensor = operand_def(TensorType)
    memref = result_def(MemRefType)
    read_only = opt_prop_def(UnitAttr)

    def verify_(self) -> None:
        require_types("the tensor", [self.tensor.type], [_tensor_of(self.memref.type)])


ToTensorOp = bufferization.ToTensorOp


def _conversion(cls: type[IRDLOperation], *flags: str) -> Syntax:
    """`%x flags : memref<4xf32>`. The memref's type implies the tensor's."""

    def parse(parser: Parser) -> Operation:
        operand = parser.parse_unresolved_operand()
        properties = {flag: UnitAttr() for flag in flags if parser.parse_optional_keyword(flag)}
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        types = [type_ := parse_memref_type(parser), _tensor_of(type_)]
        source, result = reversed(types) if cls is ToMemrefOp else types
        return cls.build(
            operands=[parser.resolve_operand(operand, source)],
            result_types=[result],
            properties=properties,
            attributes=attributes,
        )

    def print_(printer: Printer, op: Any) -> None:
        write(printer, " ", op.operands, *(f" {flag}" for flag in flags if flag in op.properties))
        printer.print_op_attributes(op.attributes)
        write(printer, " : ", op.memref.type)

    return Syntax(parse, print_)


def _verify_tensor(op: bufferization.ToTensorOp) -> None:
    require_types("the tensor", [op.tensor.type], [_tensor_of(op.memref.type)])


def _verify_destination(op: Any) -> None:
    verify_elements(op)
    source, dest = op.operand_types
    require(source.get_num_dims() == dest.get_num_dims(), "its operands differ in their ranks")
    require_types("the results", op.result_types, [dest] * isinstance(dest, TensorType))


# xDSL ties each memref to a tensor in a way that leaves no room for a layout or a memory space.
allow_types(ToTensorOp, memref=MemRefType)
replace_verifier(ToTensorOp, _verify_tensor)
allow_types(bufferization.MaterializeInDestinationOp, dest=MemRefType | TensorType)
add_verifier(bufferization.MaterializeInDestinationOp, _verify_destination)

SYNTAX = {
    ToTensorOp.name: _conversion(ToTensorOp, "restrict", "writable"),
    ToMemrefOp.name: _conversion(ToMemrefOp, "read_only"),
}
DIALECT = extend(bufferization.Bufferization, [ToMemrefOp])
