"""Attributes that are one word of a fixed set."""

from typing import ClassVar

from xdsl.ir import Data, SpacedOpaqueSyntaxAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer


def parse_one_of(parser: AttrParser, words: tuple[str, ...]) -> str:
    word = parser.parse_optional_keyword_in(words)
    return word or parser.raise_error(f"expected one of {', '.join(words)}")


class Keyword(Data[str]):
    """`#dialect.name<word>`"""

    WORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parse_one_of(parser, cls.WORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class BareKeyword(Data[str], SpacedOpaqueSyntaxAttribute):
    """`#dialect<name word>`"""

    WORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parse_one_of(parser, cls.WORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)
