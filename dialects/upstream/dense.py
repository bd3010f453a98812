"""Constants with many elements."""

import re
from math import prod
from typing import Any
from weakref import WeakKeyDictionary

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.lexer import Input

_RESOURCE = re.compile(r'(?:"([^"]*+)"|(?<![\w$.-])([\w$.-]++))\s*:\s*"0x\w{8}(\w*+)"')
"""Its name, in quotes or bare, eight digits of alignment, and its bytes."""
_places: WeakKeyDictionary[Input, dict[str, slice]] = WeakKeyDictionary()


def _digits_of(name: str, file: Input) -> str | None:
    """The file is searched once, since a model has hundreds of resources."""
    text = file.content
    if (places := _places.get(file)) is None:
        found = _RESOURCE.finditer(text, max(text.rfind("{-#"), 0))
        places = _places[file] = {each[1] or each[2]: slice(*each.span(3)) for each in found}
    return text[places[name]] if name in places else None


def parse_resource(parser: AttrParser, type_: Any = None) -> DenseIntOrFPElementsAttr:
    """`<name> : type`, after `dense_resource`. Its bytes lie at the end of the file."""
    start = parser.pos
    with parser.in_angle_brackets():
        name = parser.parse_optional_str_literal() or parser.parse_identifier()
    if type_ is None:
        parser.parse_punctuation(":")
        type_ = parser._parse_dense_literal_type()
    digits = _digits_of(name, parser.lexer.input)
    size = prod(type_.get_shape()) * type_.element_type.compile_time_size
    if digits is None or len(digits) != 2 * size:
        parser.raise_error(f"the file does not hold the elements of '{name}', a {type_}", start)
    return DenseIntOrFPElementsAttr(type_, BytesAttr(bytes.fromhex(digits)))


def print_elements(printer: Printer, dense: DenseIntOrFPElementsAttr) -> None:
    """xDSL takes 0.0 and -0.0 for one value, and gives an `i1` a byte where MLIR gives a bit."""
    data, size = dense.data.data, dense.get_element_type().compile_time_size
    if data and data == data[:size] * len(dense):
        with printer.delimited("dense<", ">"):  # xDSL would unpack them all first.
            dense._print_one_elem(next(dense.get_element_type().iter_unpack(data[:size])), printer)
    elif not data or not (dense.get_element_type() == i1 or dense.is_splat()):
        dense.print_without_type(printer)
    else:
        with printer.delimited("dense<", ">"):
            dense._print_dense_list(dense.get_values(), dense.get_shape(), printer)
