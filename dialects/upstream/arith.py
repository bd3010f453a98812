"""`arith`: two more ops, flags, and conversions, comparisons and choices of whole tensors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    I32,
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    irdl_to_attr_constraint,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.type import get_element_type_or_self

from gpuopt.dialects.upstream.definitions import (
    add_verifier,
    allow_properties,
    allow_types,
    extend,
    replace_verifier,
)
from gpuopt.dialects.upstream.keywords import parse_one_of
from gpuopt.dialects.upstream.syntax import Dictionary, Syntax, expect, write
from gpuopt.dialects.verification import require, require_types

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
    input = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


def _shaped_like(model: Attribute, element: Attribute) -> Attribute:
    if isinstance(model, TensorType):
        return TensorType(element, model.shape, model.encoding)
    return element


def _allow_tensors(cls: type[IRDLOperation], **elements: Any) -> None:
    scalars = {name: irdl_to_attr_constraint(kind) for name, kind in elements.items()}
    allow_types(cls, **{name: each | TensorType.constr(each) for name, each in scalars.items()})


def _verify_elements(fits: Callable[[Any, Any], bool], rule: str, op: Operation) -> None:
    require(fits(*map(get_element_type_or_self, (*op.operand_types, *op.result_types))), rule)


def _verify_cast(fits: Callable[[Any, Any], bool], rule: str, op: Operation) -> None:
    (source,), (result,) = op.operand_types, op.result_types
    require_types("the result", [result], [_shaped_like(source, get_element_type_or_self(result))])
    _verify_elements(fits, rule, op)


def _verify_comparison(predicates: Sequence[str], op: arith.CmpiOp | arith.CmpfOp) -> None:
    require(0 <= op.predicate.value.data < len(predicates), "its predicate is unknown")
    require_types("the operands", op.operand_types, [op.lhs.type] * 2)
    require_types("the result", op.result_types, [_shaped_like(op.lhs.type, i1)])


def _verify_select(op: arith.SelectOp) -> None:
    if op.cond.type != i1:
        require_types("the condition", [op.cond.type], [_shaped_like(op.result.type, i1)])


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
        operands = parser.resolve_operands(names, [type_ := parser.parse_type()] * 2, parser.pos)
        return cls.build(
            operands=operands,
            result_types=[_shaped_like(type_, i1)],
            properties=properties,
            attributes=attributes,
        )

    def print_(printer: Printer, op: arith.CmpiOp | arith.CmpfOp) -> None:
        write(printer, " ", [predicates[op.predicate.value.data], op.lhs, op.rhs])
        if op.properties.get("fastmath") != arith.FastMathFlagsAttr("none"):
            _print_flags(printer, op)
        printer.print_op_attributes(op.attributes)
        write(printer, " : ", op.lhs.type)

    return Syntax(parse, print_)


def _parse_select(parser: Parser) -> Operation:
    """`%c, %x, %y : f32`, or with the type of the condition first."""
    start = parser.pos
    undelimited = partial(parser.parse_comma_separated_list, parser.Delimiter.NONE)
    names = undelimited(parser.parse_unresolved_operand)
    attributes = parser.parse_optional_attr_dict()
    expect(parser, ":")
    *condition, type_ = undelimited(parser.parse_type)
    operands = parser.resolve_operands(names, [*(condition or [i1]), type_, type_], start)
    return arith.SelectOp.build(operands=operands, result_types=[type_], attributes=attributes)


def _print_select(printer: Printer, op: arith.SelectOp) -> None:
    write(printer, " ", op.operands)
    printer.print_op_attributes(op.attributes)
    write(printer, " : ", [op.cond.type] * (op.cond.type != i1) + [op.result.type])


_WORD = IntegerType | IndexType
_ANY = lambda old, new: True, ""
_WIDER = lambda old, new: new.bitwidth > old.bitwidth, "the result must be wider"
_NARROWER = lambda old, new: new.bitwidth < old.bitwidth, "the result must be narrower"
_ONE_INDEX = (
    lambda old, new: isinstance(old, IndexType) != isinstance(new, IndexType),
    "either the operand or the result must be an index",
)
_CASTS: dict[type[IRDLOperation], tuple[Any, Any, Callable[[Any, Any], bool], str]] = {
    **dict.fromkeys((arith.ExtSIOp, arith.ExtUIOp), (IntegerType, IntegerType, *_WIDER)),
    arith.TruncIOp: (IntegerType, IntegerType, *_NARROWER),
    **dict.fromkeys((arith.SIToFPOp, arith.UIToFPOp), (IntegerType, AnyFloat, *_ANY)),
    **dict.fromkeys((arith.FPToSIOp, arith.FPToUIOp), (AnyFloat, IntegerType, *_ANY)),
    **dict.fromkeys((arith.IndexCastOp, IndexCastUIOp), (_WORD, _WORD, *_ONE_INDEX)),
}
"""The elements that each takes and gives, and the rule that those two must keep."""

for _cast, (_source, _result, _fits, _rule) in _CASTS.items():
    _allow_tensors(_cast, input=_source, result=_result)
    replace_verifier(_cast, partial(_verify_cast, _fits, _rule))
for _compare, _predicates in (
    (arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS),
    (arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS),
):
    _allow_tensors(_compare, result=i1)
    replace_verifier(_compare, partial(_verify_comparison, _predicates))
add_verifier(arith.ExtFOp, partial(_verify_elements, *_WIDER))
add_verifier(arith.TruncFOp, partial(_verify_elements, *_NARROWER))
_allow_tensors(arith.SelectOp, cond=i1)
replace_verifier(arith.SelectOp, _verify_select)
allow_properties(arith.ExtFOp, fastmath=arith.FastMathFlagsAttr)
allow_properties(arith.TruncFOp, fastmath=arith.FastMathFlagsAttr, roundingmode=IntegerAttr[I32])

SYNTAX = {
    "arith.select": Syntax(_parse_select, _print_select),
    "arith.extf": _conversion(arith.ExtFOp),
    "arith.truncf": _conversion(arith.TruncFOp),
    "arith.cmpi": _comparison(arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS),
    "arith.cmpf": _comparison(arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS),
}
DIALECT = extend(arith.Arith, [RemfOp, IndexCastUIOp])
