"""`arith`: two more ops, and the flags of conversions between floats."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import I32, IndexType, IntegerAttr, IntegerType, i1, i32, i64
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, base, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from gpuopt.dialects.upstream.definitions import allow_properties, extend
from gpuopt.dialects.upstream.keywords import parse_one_of
from gpuopt.dialects.upstream.syntax import Dictionary, Syntax, expect, write
from gpuopt.dialects.verification import require

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""The values of the optional `roundingmode` of `arith.truncf`, by number."""


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder that has the sign of the dividend, as C's `fmod`."""

    name = "arith.remf"

    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    """Between `index` and an integer, filling with zeros."""

    name = "arith.index_castui"
    input = operand_def(IntegerType | IndexType)
    result = result_def(base(IntegerType) | base(IndexType))

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def verify_(self) -> None:
        indices = [isinstance(value.type, IndexType) for value in (self.input, self.result)]
        require(sum(indices) == 1, "either the operand or the result must be an index")


def _parse_flags(parser: Parser) -> Dictionary:
    if not parser.parse_optional_keyword("fastmath"):
        return {}
    return {"fastmath": arith.FastMathFlagsAttr(arith.FastMathFlagsAttr.parse_parameter(parser))}


def _print_flags(printer: Printer, op: Operation) -> None:
    if isinstance(flags := op.properties.get("fastmath"), arith.FastMathFlagsAttr):
        write(printer, " fastmath")
        flags.print_parameter(printer)


def _conversion(cls: type[arith.ExtFOp | arith.TruncFOp]) -> Syntax:
    """`%x to_nearest_even fastmath<fast> : f64 to f32`"""

    def parse(parser: Parser) -> Operation:
        operand = parser.parse_unresolved_operand()
        properties: Dictionary = {}
        if mode := parser.parse_optional_keyword_in(ROUNDING_MODES):
            properties["roundingmode"] = IntegerAttr(ROUNDING_MODES.index(mode), i32)
        properties |= _parse_flags(parser)
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        source = parser.resolve_operand(operand, parser.parse_type())
        expect(parser, "to")
        return cls.build(
            operands=[source],
            result_types=[parser.parse_type()],
            properties=properties,
            attributes=attributes,
        )

    def print_(printer: Printer, op: arith.ExtFOp | arith.TruncFOp) -> None:
        write(printer, " ", op.input)
        if isinstance(mode := op.properties.get("roundingmode"), IntegerAttr):
            write(printer, " ", ROUNDING_MODES[mode.value.data])
        _print_flags(printer, op)
        printer.print_op_attributes(op.attributes)
        write(printer, " : ", op.input.type, " to ", op.result.type)

    return Syntax(parse, print_)


def _comparison(cls: type[arith.CmpiOp | arith.CmpfOp], predicates: Sequence[str]) -> Syntax:
    """xDSL's syntax has no place for attributes."""

    def parse(parser: Parser) -> Operation:
        predicate = predicates.index(parse_one_of(parser, tuple(predicates)))
        expect(parser, ",")
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        properties = {"predicate": IntegerAttr(predicate, i64), **_parse_flags(parser)}
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        operands = parser.resolve_operands(names, [parser.parse_type()] * 2, parser.pos)
        return cls.build(
            operands=operands, result_types=[i1], properties=properties, attributes=attributes
        )

    def print_(printer: Printer, op: arith.CmpiOp | arith.CmpfOp) -> None:
        write(printer, " ", [predicates[op.predicate.value.data], op.lhs, op.rhs])
        if op.properties.get("fastmath") != arith.FastMathFlagsAttr("none"):
            _print_flags(printer, op)
        printer.print_op_attributes(op.attributes)
        write(printer, " : ", op.lhs.type)

    return Syntax(parse, print_)


allow_properties(arith.ExtFOp, fastmath=arith.FastMathFlagsAttr)
allow_properties(arith.TruncFOp, fastmath=arith.FastMathFlagsAttr, roundingmode=IntegerAttr[I32])

SYNTAX = {
    "arith.extf": _conversion(arith.ExtFOp),
    "arith.truncf": _conversion(arith.TruncFOp),
    "arith.cmpi": _comparison(arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS),
    "arith.cmpf": _comparison(arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS),
}
DIALECT = extend(arith.Arith, [RemfOp, IndexCastUIOp])
