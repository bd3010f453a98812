"""Affine expressions as MLIR 19 writes them: with products of symbols, and over SSA values."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRToken

from gpuopt.dialects.upstream.syntax import write

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}


class SemiAffineParser(AffineParser):
    """Keeps an expression as it is written. xDSL simplifies, and only if it is purely affine."""

    def __init__(self, parser: Parser):
        super().__init__(parser._parser_state)

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        if self.parse_optional_punctuation("-"):
            return _negated(self._parse_primary(parse_optional_bare_id))
        return super()._parse_primary(parse_optional_bare_id)

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text == "-":
            return AffineBinaryOpExpr(AffineBinaryOpKind.Add, lhs, _negated(rhs))
        if binop.text == "*" and isinstance(lhs, AffineConstantExpr):
            lhs, rhs = rhs, lhs
        return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)


def _negated(expression: AffineExpr) -> AffineExpr:
    if isinstance(expression, AffineConstantExpr):
        return AffineConstantExpr(-expression.value)
    return AffineBinaryOpExpr(AffineBinaryOpKind.Mul, expression, AffineConstantExpr(-1))


class MapOfValues:
    """Reads expressions such as `%i + symbol(%n)`, and numbers the values that they share."""

    def __init__(self, parser: Parser):
        self.parser = parser
        self.results: list[AffineExpr] = []
        self._dimensions: list[SSAValue] = []
        self._symbols: list[SSAValue] = []

    @property
    def map(self) -> AffineMap:
        return AffineMap(len(self._dimensions), len(self._symbols), tuple(self.results))

    @property
    def operands(self) -> list[SSAValue]:
        return self._dimensions + self._symbols

    def parse_result(self) -> None:
        self.results.append(SemiAffineParser(self.parser)._parse_affine_expr(self._parse_value))

    def _parse_value(self) -> AffineExpr | None:
        if self.parser.parse_optional_keyword("symbol"):
            with self.parser.in_parens():
                return AffineSymExpr(_number(self._symbols, self.parser.parse_operand(IndexType())))
        value = self.parser.parse_optional_operand(IndexType())
        return None if value is None else AffineDimExpr(_number(self._dimensions, value))


def _number(values: list[SSAValue], value: SSAValue) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


def print_results_over(
    printer: Printer, results: Sequence[AffineExpr], dimensions: int, operands: Sequence[SSAValue]
) -> None:
    """The reverse of `MapOfValues`. The first so many operands are `dimensions`."""

    def show(expression: AffineExpr, *, nested: bool = False) -> None:
        match expression:
            case AffineDimExpr(position=position):
                write(printer, operands[position])
            case AffineSymExpr(position=position):
                write(printer, "symbol(", operands[dimensions + position], ")")
            case AffineBinaryOpExpr(kind=kind, lhs=lhs, rhs=rhs):
                write(printer, "(" * nested)
                show(lhs, nested=kind is not AffineBinaryOpKind.Add)
                write(printer, f" {kind.get_token()} ")
                show(rhs, nested=True)
                write(printer, ")" * nested)
            case _:
                write(printer, str(expression))

    printer.print_list(results, show)
