"""IR as text that `mlir-opt` 19 reads."""

from dataclasses import dataclass
from io import StringIO
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.syntax_printer import SyntaxPrinter
from xdsl.targets import mlir

from gpuopt.dialects.upstream import quotation
from gpuopt.dialects.upstream.printer import UpstreamPrinter


@dataclass(frozen=True)
class MLIRTarget(mlir.MLIRTarget):
    """Prints the IR. It takes the place of xDSL's target of the same name."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        printer = (_HighlightingPrinter if self.syntax_highlight else _QuotingPrinter)(
            stream=output,
            print_generic_format=self.print_generic_format,
            print_properties_as_attributes=self.print_properties_as_attributes,
            print_debuginfo=self.print_debuginfo,
        )
        printer.quotes = quotation.is_lowered(module)
        printer.print_op(module)
        printer.print_metadata(ctx.loaded_dialects)
        output.write("\n\n")


class _QuotingPrinter(UpstreamPrinter):
    """If it `quotes`, it prints nothing of our dialects outside a string: see `quotation`."""

    quotes = False

    def print_op(self, op: Operation) -> None:
        if self.quotes and quotation.needs_quotes(op):
            inner = UpstreamPrinter(text := StringIO(), print_debuginfo=self.print_debuginfo)
            inner.print_region(op.regions[0], print_empty_block=False)
            lines = ArrayAttr(map(StringAttr, text.getvalue().split("\n")))
            op = op.create(
                properties=op.properties,
                attributes=op.attributes | {quotation.BODY: lines},
                regions=[Region(Block())],
                location=op.location,
            )
        super().print_op(op)

    def _print_attr_string(self, attr_tuple: tuple[str, Attribute]) -> None:
        name, value = attr_tuple
        if self.quotes and name == quotation.SIGNATURE and not isinstance(value, StringAttr):
            UpstreamPrinter(text := StringIO()).print_attribute(value)
            self.print_string(f"{name} = {_quoted(text.getvalue())}")
        elif self.quotes and name == quotation.BODY and isinstance(value, ArrayAttr):
            self.print_string(f"{name} = [")
            with self.indented():
                self.print_string(",".join(f"\n{_quoted(line.data)}" for line in value))
            self.print_string("\n]")
        else:
            super()._print_attr_string(attr_tuple)


class _HighlightingPrinter(SyntaxPrinter, _QuotingPrinter):
    pass


def _quoted(text: str) -> str:
    """Printed IR is ASCII, so only two characters need escapes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
