"""The syntax of an op, kept apart from its class, and the pieces that many ops share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

SEGMENTS = "operandSegmentSizes"

Dictionary = dict[str, Attribute]
Piece = str | int | SSAValue | Attribute | Iterable["Piece"]


@dataclass(frozen=True)
class Syntax:
    parse: Callable[[Parser], Operation] | None = None
    """Reads the custom form. By default, the class does."""
    print: Callable[[Printer, Any], None] | None = None
    is_custom: Callable[[Any], bool] = lambda op: True
    """Whether the custom form can express this op."""
    from_generic: Callable[[Any], None] | None = None
    """Changes an op that was read in MLIR's generic form into what xDSL expects."""
    to_generic: Callable[[Any, Dictionary, Dictionary], None] | None = None
    """The reverse, on copies of the op's properties and attributes."""


def declarative(cls: type[IRDLOperation], assembly_format: str, **others: Any) -> Syntax:
    @cache  # Most programs use few of the ops, so a format is compiled when it is first needed.
    def program() -> FormatProgram:
        return FormatProgram.from_str(assembly_format, cls.get_irdl_definition())

    return Syntax(
        lambda parser: program().parse(parser, cls),
        lambda printer, op: program().print(printer, op),
        **others,
    )


def drop_segments(op: Operation, properties: Dictionary, attributes: Dictionary) -> None:
    """The `to_generic` of an op whose operands MLIR tells apart without counting them."""
    properties.pop(SEGMENTS, None)
    attributes.pop(SEGMENTS, None)


def write(printer: Printer, *pieces: Piece) -> None:
    """Prints the pieces one after another, with commas between the items of a list."""
    for piece in pieces:
        if isinstance(piece, str | int):
            printer.print_string(str(piece))
        elif isinstance(piece, SSAValue):
            printer.print_ssa_value(piece)
        elif isinstance(piece, Attribute):
            printer.print_attribute(piece)
        else:
            printer.print_list(piece, lambda item: write(printer, item))


def expect(parser: Parser, *words: str) -> None:
    for word in words:
        parser.parse_characters(word)


def parse_index(parser: Parser) -> SSAValue:
    return parser.parse_operand(IndexType())


def parse_indices(
    parser: Parser, delimiter: Parser.Delimiter = Parser.Delimiter.PAREN
) -> list[SSAValue]:
    return parser.parse_comma_separated_list(delimiter, lambda: parse_index(parser))


def parse_counters(parser: Parser) -> list[Parser.Argument]:
    """`(%i, %j)`, which name the `index` arguments of a block."""
    return parser.parse_comma_separated_list(
        parser.Delimiter.PAREN,
        lambda: parser.parse_argument(expect_type=False).resolve(IndexType()),
    )


def parse_arguments(parser: Parser) -> list[Parser.Argument]:
    """`(%x: f32, %y: f32)`"""

    def argument() -> Parser.Argument:
        result = parser.parse_argument()
        result.location = parser.parse_optional_location()
        return result

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)


def parse_typed_operands(parser: Parser) -> Sequence[SSAValue]:
    """`%x, %y : f32, f32`, or nothing."""
    start = parser.pos
    operands = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    if not operands:
        return []
    expect(parser, ":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(operands, types, start)


def parse_results(parser: Parser) -> Sequence[Attribute]:
    """`-> f32`, `-> (f32, f32)`, or nothing."""
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def print_results(printer: Printer, types: Sequence[Attribute]) -> None:
    if types:
        write(printer, " -> (", types, ")")


def parse_body(
    parser: Parser,
    terminator: Callable[[], Operation],
    arguments: Sequence[Parser.Argument] | None = None,
) -> Region:
    """A region whose terminator may go without saying."""
    region = parser.parse_region(arguments)
    if not region.blocks:
        region.add_block(Block())
    block = region.blocks[-1]
    if block.last_op is None or not block.last_op.has_trait(IsTerminator):
        block.add_op(terminator())
    return region


def print_body(printer: Printer, region: Region, *, terminator: bool = True) -> None:
    """A region whose arguments have been printed already."""
    write(printer, " ")
    printer.print_region(region, False, False, terminator)


def parse_dictionary(parser: Parser, cls: type[IRDLOperation]) -> dict[str, Any]:
    """An optional dictionary, as the `properties` and `attributes` that `cls.build` takes."""
    return split_dictionary(parser.parse_optional_attr_dict(), cls)


def split_dictionary(entries: Mapping[str, Attribute], cls: type[IRDLOperation]) -> dict[str, Any]:
    own = cls.get_irdl_definition().properties
    return {
        "properties": {name: entry for name, entry in entries.items() if name in own},
        "attributes": {name: entry for name, entry in entries.items() if name not in own},
    }


def print_dictionary(printer: Printer, op: Operation, *shown: str, keyword: bool = False) -> None:
    """The properties and attributes, but for those that the rest of the syntax has `shown`."""
    printer.print_op_attributes(
        op.properties | op.attributes,
        reserved_attr_names=(SEGMENTS, *shown),
        print_keyword=keyword,
    )


def parse_keyword_dictionary(parser: Parser) -> Dictionary:
    """`attributes {...}`, or nothing."""
    entries = parser.parse_optional_attr_dict_with_keyword()
    return dict(entries.data) if entries is not None else {}
