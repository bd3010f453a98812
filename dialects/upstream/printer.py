"""Prints IR as MLIR 19 does."""

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType
from xdsl.ir import Attribute, Block, Operation
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from gpuopt.dialects.upstream import syntax_of
from gpuopt.dialects.upstream.dense import print_elements
from gpuopt.dialects.upstream.syntax import Syntax, write


class UpstreamPrinter(Printer):
    """Prints an op by its entry in the tables of `dialects.upstream`, if it has one."""

    def print_op(self, op: Operation) -> None:
        if (syntax := syntax_of(op.name)) is None:
            super().print_op(op)
        else:
            self._print_results(op)
            if isolated := op.has_trait(IsolatedFromAbove):
                self.enter_scope()
            if self.print_generic_format or not syntax.is_custom(op):
                self._print_generic(op, syntax)
            else:
                self._print_custom(op, syntax)
            if isolated:
                self.exit_scope()
            self._print_location(op)

    def _print_custom(self, op: Operation, syntax: Syntax) -> None:
        self.print_string(op.name)
        if syntax.print is None:
            op.print(self)
        else:
            syntax.print(self, op)

    def _print_generic(self, op: Operation, syntax: Syntax) -> None:
        properties, attributes = dict(op.properties), dict(op.attributes)
        if syntax.to_generic is not None:
            syntax.to_generic(op, properties, attributes)
        if self.print_properties_as_attributes:
            properties, attributes = {}, attributes | properties
        self.print_string(f'"{op.name}"')
        self.print_operands(op.operands)
        self.print_successors(op.successors)
        self._print_op_properties(properties)
        self.print_regions(op.regions)
        self.print_op_attributes(attributes)
        self.print_string(" : ")
        self.print_function_type(op.operand_types, op.result_types)

    def _print_location(self, op: Operation) -> None:
        if self.print_debuginfo:
            self.print_string(" ")
            self.print_attribute(op.location)

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            print_elements(self, attribute)
            write(self, " : ", attribute.type)
        elif isinstance(attribute, VectorType) and attribute.element_type.name == "llvm.ptr":
            write(self, f"!llvm.vec<{attribute.element_count()} x ", attribute.element_type, ">")
        else:
            super().print_attribute(attribute)

    def print_string_literal(self, string: str) -> None:
        """The name of a file need not be UTF-8, but a string that is read back must be."""
        self.print_bytes_literal(string.encode(errors="backslashreplace"))

    def print_block(
        self, block: Block, print_block_args: bool = True, print_block_terminator: bool = True
    ) -> None:
        super().print_block(block, print_block_args, print_block_terminator)
        parent = block.parent_op()
        if self.print_generic_format and parent is not None and parent.name == "gpu.module":
            with self.indented():
                self.print_string('\n"gpu.module_end"() : () -> ()')
