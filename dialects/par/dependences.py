"""Tasks that are ordered by the elements that they read and write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Self

from xdsl.dialects.builtin import ArrayAttr, MemRefType
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect

from gpuopt.dialects.par.loops import YieldOp
from gpuopt.dialects.place import CONSTANT_SPACE, Access, AccessAttr, BufferType, element_of
from gpuopt.dialects.regions import free_values
from gpuopt.dialects.types import index, is_scalar
from gpuopt.dialects.verification import require, require_region


class Range(NamedTuple):
    """`length` elements from `start` on. A tile has so many in each row, and rows `stride` apart.

    Neither `start` nor `stride` is negative. What lies beyond the buffer counts for nothing.
    """

    buffer: SSAValue
    writes: bool
    start: SSAValue
    length: SSAValue
    rows: SSAValue | None = None
    stride: SSAValue | None = None

    @property
    def bounds(self) -> list[SSAValue]:
        return [n for n in (self.start, self.length, self.rows, self.stride) if n is not None]


@irdl_op_definition
class TaskOp(IRDLOperation):
    """Runs the body after the earlier tasks whose ranges meet its own, where either one writes.

    Those are the tasks of its *parent*: the task, spawn or iteration that it lies in, or else the
    call. The parent waits for them when it, or a spawn or loop of its own, acquires what they use,
    and before it ends. Of buffers from outside, the body touches only its ranges, so the result is
    that of running in order. So is the order of what is printed.
    """

    name = "par.task"
    accesses = prop_def(ArrayAttr[AccessAttr])
    buffers_and_bounds = var_operand_def()
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    def __init__(self, ranges: Sequence[Range], body: Region):
        accesses = (AccessAttr(Access.READWRITE if r.writes else Access.READ) for r in ranges)
        super().__init__(
            operands=[[value for r in ranges for value in (r.buffer, *r.bounds)]],
            regions=[body],
            properties={"accesses": ArrayAttr(accesses)},
        )

    @property
    def ranges(self) -> list[Range]:
        return [
            Range(buffer, access.data is not Access.READ, *bounds)
            for access, (buffer, *bounds) in zip(self.accesses, self._by_buffer(), strict=True)
        ]

    def _by_buffer(self) -> list[list[SSAValue]]:
        groups: list[list[SSAValue]] = []
        for value in self.operands:
            if not groups or value.type != index:
                groups.append([])
            groups[-1].append(value)
        return groups

    def verify_(self) -> None:
        require_region("body", self.body, [], YieldOp, [])
        groups = self._by_buffer()
        require(len(groups) == len(self.accesses), "each range has one access")
        for buffer, *bounds in groups:
            holds_scalars = isinstance(buffer.type, BufferType) and is_scalar(element_of(buffer))
            require(holds_scalars, "a range lies in a buffer of scalars")
            require(len(bounds) in (2, 4), "a range has two bounds, and a tile four")
        captured = (value.type for value in free_values(self.body))
        require(not any(map(_may_expire, captured)), "a task acquires its own memory")

    def print(self, printer: Printer) -> None:
        def print_range(r: Range) -> None:
            printer.print_string("readwrite " if r.writes else "read ")
            printer.print_operand(r.buffer)
            with printer.in_square_brackets():
                printer.print_list((r.start, r.length), printer.print_operand)
            for word, bound in (("rows", r.rows), ("stride", r.stride)):
                if bound is not None:
                    printer.print_string(f" {word} ")
                    printer.print_operand(bound)
            printer.print_string(" : ")
            printer.print_attribute(r.buffer.type)

        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(self.ranges, print_range)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        ranges = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: _parse_range(parser)
        )
        attributes = parser.parse_optional_attr_dict_with_keyword()
        op = cls(ranges, parser.parse_region())
        op.attributes.update(attributes.data if attributes else {})
        return op


def _may_expire(type_: Attribute) -> bool:
    return isinstance(type_, MemRefType) and type_.memory_space != CONSTANT_SPACE


def _parse_range(parser: Parser) -> Range:
    def bound(before: str) -> SSAValue:
        parser.parse_characters(before)
        return parser.resolve_operand(parser.parse_unresolved_operand(), index)

    writes = parser.parse_optional_keyword("readwrite") is not None
    if not writes:
        parser.parse_keyword("read", " or 'readwrite'")
    buffer, bounds = parser.parse_unresolved_operand(), [bound("["), bound(",")]
    parser.parse_punctuation("]")
    if not parser.parse_optional_punctuation(":"):
        bounds += bound("rows"), bound("stride")
        parser.parse_punctuation(":")
    return Range(parser.resolve_operand(buffer, parser.parse_type()), writes, *bounds)
