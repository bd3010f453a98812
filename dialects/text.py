"""`text`: numbers as text, and the program's output. Text is an array of UTF-8 bytes."""

from xdsl.dialects.builtin import IndexType, MemRefType, UnitAttr
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.traits import Pure

from gpuopt.dialects import fa, place
from gpuopt.dialects.types import i1, i8, i64, index, is_float, is_scalar
from gpuopt.dialects.verification import require, require_types

WORDS = 3
"""How many 64-bit words the text of any number fits in."""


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
        require(is_scalar(self.number.type) and self.number.type != i1, "it takes a number")
        require(not (self.unsigned and is_float(self.number.type)), "only an integer is unsigned")
        require_types("the words", self.words.types, [i64] * WORDS)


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


Text = Dialect("text", [FormatOp, PrintOp, WriteOp, BeginOp, EndOp], [])
