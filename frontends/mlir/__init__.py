"""The front end for IR in text form: xDSL's parser and verifier, with located errors."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from traceback import walk_tb
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, UnknownLoc
from xdsl.ir import Operation, SSAValue
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.frontend import Frontend

from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position
from gpuopt.support.text import decode_any_size

_FLOAT_BITS = re.compile(r"0x([0-9A-Fa-f]{8}|[0-9A-Fa-f]{16})\b")


@dataclass(frozen=True)
class MLIRFrontend(Frontend):
    """Reads IR, and gives each op that has no location its place in the file."""

    name = "mlir"

    no_implicit_module: bool = False
    disable_verify: bool = False

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        text = decode_any_size(input.read(), input_name)
        lines = _Lines(input_name, text)
        try:
            module = _LocatingParser(ctx, text, lines).parse_module(not self.no_implicit_module)
        except ParseError as error:
            raise CompileError(error.msg, lines.position(error.span.start)) from None
        if not self.disable_verify:
            verify(module)
        return module


class _Lines:
    """Finds positions by bisection. xDSL counts from the top, which is quadratic over all ops."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset)
        return Position(self.file, line, offset - self._starts[line - 1] + 1)


class _LocatingParser(Parser):
    def __init__(self, ctx: Context, text: str, lines: _Lines) -> None:
        super().__init__(ctx, text, lines.file)
        self._lines = lines

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        with self._blaming(self.pos):
            return super().parse_module(allow_implicit_module)

    def parse_float(self, *, allow_negative: bool = True) -> float:
        """In an `array`, xDSL prints some floats as bits, such as infinity, but reads none so."""
        if bits := _FLOAT_BITS.match(self.lexer.input.content, self.pos):
            self.parse_integer()
            raw = bytes.fromhex(bits[1])
            return float(*struct.unpack(">f" if len(raw) == 4 else ">d", raw))
        return super().parse_float(allow_negative=allow_negative)

    def parse_operation(self) -> Operation:
        start = self.pos
        with self._blaming(start):
            op = super().parse_operation()
        if isinstance(op.location, UnknownLoc):
            file, line, column = self._lines.position(start)
            op.location = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))
        return op

    @contextmanager
    def _blaming(self, offset: int) -> Iterator[None]:
        """The parsers of ops and attributes reject bad text with exceptions of every kind."""
        try:
            yield
        except (ParseError, CompileError):
            raise
        except Exception as error:
            raise CompileError(_describe(error), self._lines.position(offset)) from error


def verify(module: ModuleOp) -> None:
    """Raise a `CompileError` at the first op that is not valid."""
    try:
        module.verify()
    except Exception as error:
        # xDSL's exceptions do not hold the op, but it is the innermost one being verified.
        frames = (frame for frame, _ in walk_tb(error.__traceback__))
        *_, op = (f.f_locals["self"] for f in frames if f.f_code is Operation.verify.__code__)
        raise CompileError(f"'{op.name}' op {_describe(error)}", position_of(op)) from error
    _verify_order(module, set())


def _verify_order(parent: Operation, visible: set[SSAValue]) -> None:
    """xDSL lets an op use a value that is defined later, which no pass could make sense of."""
    for region in parent.regions:
        defined: list[SSAValue] = [arg for block in region.blocks for arg in block.args]
        if len(region.blocks) > 1:  # Only the branches between the blocks give their order.
            defined += (
                value for block in region.blocks for op in block.ops for value in op.results
            )
        visible.update(defined)
        for op in (op for block in region.blocks for op in block.ops):
            if not visible.issuperset(op.operands):
                raise CompileError(
                    f"'{op.name}' op uses a value before its definition", position_of(op)
                )
            _verify_order(op, visible)
            visible.update(op.results)
            defined += op.results
        visible.difference_update(defined)


def _describe(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the IR is nested too deeply"
    return str(error).strip() or f"malformed IR ({type(error).__name__})"
