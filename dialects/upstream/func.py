"""`func`: functions as values."""

from xdsl.dialects import func
from xdsl.dialects.builtin import FlatSymbolRefAttrConstr, FunctionType
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from gpuopt.dialects.entries import verify_signature
from gpuopt.dialects.upstream.definitions import add_verifier, extend
from gpuopt.dialects.upstream.syntax import Syntax, expect, write
from gpuopt.dialects.verification import require_types


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A function of the module, as a value."""

    name = "func.constant"
    value = prop_def(FlatSymbolRefAttrConstr)
    result = result_def(FunctionType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict $value `:` type($result)"


@irdl_op_definition
class CallIndirectOp(IRDLOperation):
    """Calls a value."""

    name = "func.call_indirect"
    callee = operand_def(FunctionType)
    arguments = var_operand_def()
    res = var_result_def()

    @classmethod
    def parse(cls, parser: Parser) -> "CallIndirectOp":
        callee, arguments = parser.parse_unresolved_operand(), parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        type_ = parser.parse_function_type()
        operands = parser.resolve_operands(arguments, type_.inputs.data, parser.pos)
        return cls(
            operands=[parser.resolve_operand(callee, type_), operands],
            result_types=[type_.outputs.data],
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        write(printer, " ", self.callee, "(", self.arguments, ")")
        printer.print_op_attributes(self.attributes)
        write(printer, " : ", self.callee.type)

    def verify_(self) -> None:
        expected = FunctionType.from_lists(self.arguments.types, self.res.types)
        require_types("the callee", [self.callee.type], [expected])


def _has_custom_form(op: func.FuncOp) -> bool:
    """xDSL's would leave out the attributes of a declaration's parameters and results."""
    return bool(op.body.blocks) or (op.arg_attrs is None and op.res_attrs is None)


add_verifier(func.FuncOp, verify_signature)

SYNTAX = {func.FuncOp.name: Syntax(is_custom=_has_custom_form)}
DIALECT = extend(func.Func, [ConstantOp, CallIndirectOp])
