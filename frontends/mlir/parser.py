"""xDSL's parser, with the syntax of `dialects.upstream` and with located errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    StringAttr,
    VectorType,
)
from xdsl.ir import Operation
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind

from gpuopt.dialects.locations import to_location
from gpuopt.dialects.upstream import quotation, syntax_of
from gpuopt.dialects.upstream.affine_maps import SemiAffineParser
from gpuopt.frontends.mlir.aliases import AliasParser
from gpuopt.frontends.mlir.locations import LocationParser, file_location
from gpuopt.frontends.mlir.numbers import NumberParser
from gpuopt.frontends.mlir.strings import StringParser
from gpuopt.frontends.mlir.verifier import describe
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position
from gpuopt.support.spelling import did_you_mean


class UpstreamParser(LocationParser, NumberParser, AliasParser, StringParser):
    def __init__(self, ctx: Context, text: str, file: str) -> None:
        super().__init__(ctx, text, file)
        self._early_uses: dict[str, int] = {}
        """Where each value was first used that had no definition yet."""

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            with self._blaming(self.pos):
                return super().parse_module(allow_implicit_module)
        except ParseError as error:
            message, offset = error.msg, error.span.start
            if message.startswith("values used but not defined"):  # xDSL points at the end.
                name = next(iter(self.forward_ssa_references))
                message, offset = f"the value %{name} is never defined", self._early_uses[name]
            raise CompileError(message, self.position(offset)) from None

    def resolve_operand(self, operand: UnresolvedOperand, type: Any) -> Any:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self._early_uses[name] = operand.span.start
        return super().resolve_operand(operand, type)

    def parse_operation(self) -> Operation:
        start = self.pos
        with self._blaming(start):
            names = self._parse_op_result_list()
            op = self._parse_unnamed_operation()
            if names and (count := sum(size for _, size in names)) != len(op.results):
                message = f"Operation has {len(op.results)} results, but was given {count} to bind."
                self.raise_error(message, start)
            first = 0
            for span, size in names:
                self._register_ssa_definition(span.text[1:], op.results[first : first + size], span)
                first += size
        op.location = file_location(op.location) or to_location(self.position(start))
        if op.attributes:
            self._unquote(op, start)
        return op

    def _unquote(self, op: Operation, start: int) -> None:
        """Reads back what `quotation` describes. Whatever is inside is placed at the op."""

        def parser(text: str) -> UpstreamParser:
            return _QuotationParser(self.ctx, text, self.position(start))

        try:
            signature = op.attributes.get(quotation.SIGNATURE)
            if isinstance(signature, StringAttr) and signature.data.startswith("#"):
                op.attributes[quotation.SIGNATURE] = parser(signature.data).parse_attribute()
            if op.name == "gpu.module" and quotation.BODY in op.attributes:
                if not isa(lines := op.attributes.pop(quotation.BODY), ArrayAttr[StringAttr]):
                    self.raise_error("expected a list of strings", start)
                inner = parser("\n".join(line.data for line in lines))
                for block in inner.parse_region().blocks:
                    for member in list(block.ops):
                        op.regions[0].block.add_op(block.detach_op(member))
                if inner.forward_ssa_references:
                    self.raise_error("a value is used but not defined", start)
        except ParseError as error:
            self.raise_error(f"in a quotation: {error.msg}", start)

    def _parse_unnamed_operation(self) -> Operation:
        start = self.pos
        custom = self._parse_optional_token(MLIRTokenKind.BARE_IDENT)
        name = custom.text if custom else self.parse_str_literal("operation name expected")
        cls = self._find_op(name, start)
        syntax = syntax_of(cls.name)
        self._parser_state.dialect_stack.append(cls.dialect_name())
        if custom:
            op = syntax.parse(self) if syntax and syntax.parse else cls.parse(self)
            if (location := self.parse_optional_location()) is not None:
                op.location = location
        else:
            op = self._parse_generic_operation(cls)
            if syntax and syntax.from_generic:
                syntax.from_generic(op)
        self._parser_state.dialect_stack.pop()
        return op

    def _find_op(self, name: str, start: int) -> type[Operation]:
        stack = self._parser_state.dialect_stack
        if (cls := self.ctx.get_optional_op(name, dialect_stack=stack)) is None:
            dialect, dot, _ = name.partition(".")
            hint = did_you_mean(name, [op.name for op in self.ctx.loaded_ops])
            if dot and dialect not in self.ctx.registered_dialect_names:
                hint = f": there is no dialect '{dialect}'"
            self.raise_error(f"the op '{name}' is unknown or not supported{hint}", start)
        return cls

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """With debug information, MLIR prints a location even after a loop's counter."""
        argument = super().parse_optional_argument(expect_type)
        if argument is not None and not expect_type:
            self.parse_optional_location()
        return argument

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        if is_type and attr_or_dialect_name == "llvm.vec":  # xDSL's vectors can hold pointers.
            with self.in_angle_brackets():
                lanes = self.parse_integer()
                self.parse_keyword("x")
                return VectorType(self.parse_type(), [lanes])
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)  # type: ignore[call-overload]

    def _parse_memref_attrs(self) -> Any:
        """To MLIR, a type with the identity for its layout is the type with none."""
        start, type_ = self.pos, super()._parse_memref_attrs()
        if isinstance(type_, MemRefType):
            rank = type_.get_num_dims()
            if isinstance(type_.layout, StridedLayoutAttr) and len(type_.layout.strides) != rank:
                self.raise_error("a layout has one stride for each dimension", start)
            identity = AffineMapAttr(AffineMap.identity(rank))
            if type_.layout == identity:
                return MemRefType(type_.element_type, type_.shape, memory_space=type_.memory_space)
        return type_

    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return SemiAffineParser(self).parse_affine_set()

    @contextmanager
    def _blaming(self, offset: int) -> Iterator[None]:
        """The parsers of ops and attributes reject bad text with exceptions of every kind."""
        try:
            yield
        except (ParseError, CompileError):
            raise
        except Exception as error:
            raise CompileError(describe(error), self.position(offset)) from error


class _QuotationParser(UpstreamParser):
    def __init__(self, ctx: Context, text: str, place: Position) -> None:
        super().__init__(ctx, text, place.file)
        self._place = place

    def position(self, offset: int) -> Position:
        return self._place
