"""`text`: numbers as text, and the program's input and output. Text is an array of UTF-8 bytes."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, MemRefType, StringAttr, UnitAttr
from xdsl.ir import Attribute, Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import MemoryReadEffect, Pure
from xdsl.utils.exceptions import VerifyException

from gpuopt.dialects import fa, place
from gpuopt.dialects.types import i1, i8, i64, index, is_float, is_scalar
from gpuopt.dialects.verification import require, require_types
from gpuopt.support.formats import Field, Kind, layout_of, split_template

WORDS = 3
"""How many 64-bit words the text of any number fits in."""
LONGEST_WORD = 4096
"""In bytes. A longer one in a file is no number."""
LONGEST_QUOTE = 40
"""How much of a bad word a fault shows."""

reader = place.BufferType(i8)
"""A file that is being read. It is counted like any buffer, but cannot be acquired."""


@irdl_op_definition
class FormatOp(IRDLOperation):
    """The length and the bytes of `-42`, `3.0` or `1e+16`: a float's shortest form that reads back.

    The bytes lie in words, the first in the lowest bits, so that a kernel needs no memory for them.
    """

    name = "text.format"
    number = operand_def()
    unsigned = opt_prop_def(UnitAttr)
    length = result_def(IndexType)
    words = var_result_def(i64)

    traits = traits_def(Pure())
    assembly_format = (
        "(`unsigned` $unsigned^)? $number attr-dict `:` type($number) `->` type($words)"
    )

    def __init__(self, number: SSAValue, *, unsigned: bool = False):
        super().__init__(
            operands=[number],
            result_types=[index, [i64] * WORDS],
            properties={"unsigned": UnitAttr() if unsigned else None},
        )

    def verify_(self) -> None:
        _require_number(self.number.type, self.unsigned is not None)
        require_types("the words", self.words.types, [i64] * WORDS)


def _require_number(type_: Attribute, unsigned: bool) -> None:
    require(is_scalar(type_) and type_ != i1, "it takes a number")
    require(not (unsigned and is_float(type_)), "only an integer is unsigned")


@irdl_op_definition
class PrintOp(IRDLOperation):
    """Appends text to the output. It adds no newline."""

    name = "text.print"
    text = operand_def(fa.ArrayType(i8))

    assembly_format = "$text attr-dict"

    def __init__(self, text: SSAValue):
        super().__init__(operands=[text])


@irdl_op_definition
class WriteOp(IRDLOperation):
    """Appends `count` bytes from `start` on to the output: what `print` becomes on buffers."""

    name = "text.write"
    source = operand_def(MemRefType)
    start = operand_def(IndexType)
    count = operand_def(IndexType)

    assembly_format = "$source `[` $start `,` $count `]` attr-dict `:` type($source)"

    def __init__(self, source: SSAValue, start: SSAValue, count: SSAValue):
        super().__init__(operands=[source, start, count])

    def verify_(self) -> None:
        require_types("the elements", [place.element_of(self.source)], [i8])


class Template(IRDLOperation):
    """Text whose fields are filled as by Python's `str.format`, on the host.

    A field is `{}` or `{unsigned}`, perhaps with a specification, as in `{:>8.3f}`. It takes a
    number, an `i1`, which is the text `true` or `false`, or a `memref` of bytes and their count.
    With no type and no precision, a float has its own width's shortest form. `{list}` and
    `{unsigned list}` take a `memref` and a count too, and show the elements as in `[1, 2]`.
    """

    template = prop_def(StringAttr)
    values = var_operand_def()

    assembly_format = "$template (`(` $values^ `:` type($values) `)`)? attr-dict"

    def pieces(self) -> tuple[list[tuple[Field, range]], str]:
        """Each field with the numbers of its operands, and the text after the last."""
        fields, rest = split_template(self.template.data)
        shown, start = [], 0
        for field in fields:
            require(start < len(self.values), "it has too few values")
            count = 1 + isinstance(self.values[start].type, MemRefType)
            shown.append((field, range(start, start + count)))
            start += count
        require(start == len(self.values), f"its fields take {start} values")
        return shown, rest

    def verify_(self) -> None:
        try:
            for field, operands in self.pieces()[0]:
                value, *count = (self.values[k] for k in operands)
                if field.is_list:
                    require_types("the count of a list", (n.type for n in count), [index])
                elif count:
                    _require_text(value, *count)
                if (type_ := shown_type(field, value)) != i1 and field.is_list == bool(count):
                    _require_number(type_, field.unsigned)
                layout_of(field.specification, kind_of(type_))
        except ValueError as error:
            raise VerifyException(str(error)) from None


def shown_type(field: Field, value: SSAValue) -> Attribute:
    return place.element_of(value) if field.is_list else value.type


def kind_of(type_: Attribute) -> Kind:
    """Which specifications suit a field that shows this type."""
    return float if is_float(type_) else int if is_scalar(type_) and type_ != i1 else str


def _require_text(memory: SSAValue, count: SSAValue) -> None:
    types = place.element_of(memory), count.type
    require_types("the elements and the count of text", types, [i8, index])


@irdl_op_definition
class ShowOp(Template):
    """Appends the text to the output."""

    name = "text.show"

    def __init__(self, template: str, values: Sequence[SSAValue] = ()):
        super().__init__(operands=[values], properties={"template": StringAttr(template)})


@irdl_op_definition
class RenderOp(Template):
    """A new buffer, with one reference, of just the text."""

    name = "text.render"
    result = result_def(place.BufferType(i8))

    traits = traits_def(MemoryReadEffect())

    def __init__(self, template: str, values: Sequence[SSAValue] = ()):
        super().__init__(
            operands=[values],
            result_types=[place.BufferType(i8)],
            properties={"template": StringAttr(template)},
        )


@irdl_op_definition
class FlushOp(IRDLOperation):
    """Passes on the output that has been gathered so far."""

    name = "text.flush"

    assembly_format = "attr-dict"


@irdl_op_definition
class BeginOp(IRDLOperation):
    """What this task prints from here to the next `end` stays together in the output."""

    name = "text.begin"

    assembly_format = "attr-dict"


@irdl_op_definition
class EndOp(IRDLOperation):
    """Ends what `begin` began. No task may be spawned or waited for in between."""

    name = "text.end"

    assembly_format = "attr-dict"


@irdl_op_definition
class OpenOp(IRDLOperation):
    """A reader, with one reference, of the file whose path is `count` bytes. It may fault."""

    name = "text.open"
    path = operand_def(MemRefType)
    count = operand_def(IndexType)
    result = result_def(reader)

    assembly_format = "$path `,` $count attr-dict `:` type($path)"

    def __init__(self, path: SSAValue, count: SSAValue):
        super().__init__(operands=[path, count], result_types=[reader])

    def verify_(self) -> None:
        _require_text(self.path, self.count)


@irdl_op_definition
class ReadOp(IRDLOperation):
    """The next word of a file, as a decimal number, which for a float is rounded correctly.

    It faults if there is no word, or if that is no such number or does not fit. Words lie between
    ASCII's white space, after any byte order mark. Two tasks must not use one reader at once.
    """

    name = "text.read"
    reader = operand_def(reader)
    unsigned = opt_prop_def(UnitAttr)
    number = result_def()

    assembly_format = "(`unsigned` $unsigned^)? $reader attr-dict `:` type($number)"

    def __init__(self, reader: SSAValue, type_: Attribute, *, unsigned: bool = False):
        super().__init__(
            operands=[reader],
            result_types=[type_],
            properties={"unsigned": UnitAttr() if unsigned else None},
        )

    def verify_(self) -> None:
        _require_number(self.number.type, self.unsigned is not None)


Text = Dialect(
    "text",
    [FormatOp, PrintOp, WriteOp, ShowOp, RenderOp, FlushOp, BeginOp, EndOp, OpenOp, ReadOp],
    [],
)
