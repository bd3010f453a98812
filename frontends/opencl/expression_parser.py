"""Expressions, from tokens to the syntax tree."""

import math
from contextlib import ExitStack

from gpuopt.frontends.kit import Operator, Parser, Token, c_tokens, parse_infix
from gpuopt.frontends.kit.c_tokens import ASSIGNMENTS, FIXITIES
from gpuopt.frontends.opencl import syntax
from gpuopt.frontends.opencl.syntax import Node
from gpuopt.frontends.opencl.tokens import NEWLINE
from gpuopt.support.errors import CompileError

_CONSTANTS: dict[str, tuple[str, int | float]] = {
    "true": ("bool", 1),
    "false": ("bool", 0),
    "__infinity": ("float", math.inf),
    "__nan": ("float", math.nan),
}


class ExpressionParser(Parser):
    """All the expressions that name no type. `DeclarationParser` adds the others."""

    def expected(self, description: str) -> CompileError:
        if self.at(NEWLINE):
            message = f"expected {description}, found the end of the line"
            return CompileError(message, self.peek().position)
        return super().expected(description)

    def expression(self) -> Node:
        items = self.separated(self.assignment)
        return items[0] if len(items) == 1 else syntax.Comma(items[0].position, items)

    def assignment(self) -> Node:
        target = self.conditional()
        if not (sign := self.accept(*ASSIGNMENTS)):
            return target
        with self.nested():
            return syntax.Assign(sign.position, target, sign.kind[:-1], self.assignment())

    def conditional(self) -> Node:
        arms, last = [], self._infix()
        while self.accept("?"):
            with self.nested():
                arms.append((last, self.expression()))
            self.expect(":")
            last = self._infix()
        return syntax.Conditional(arms[0][0].position, arms, last) if arms else last

    def _infix(self) -> Node:
        def operator() -> Operator | None:
            fixity = FIXITIES.get(self.peek().kind)
            return fixity and Operator(self.advance(), fixity)

        def combine(operands: list[Node], operators: list[Operator]) -> Node:
            return syntax.Infix(operands[0].position, operands, [o.token for o in operators])

        return parse_infix(self.unary, operator, combine)

    def unary(self) -> Node:
        if not self.at("+", "-", "!", "~", "*", "&", "++", "--"):
            return self.postfix(self.primary())
        with self.nested():
            sign = self.advance()
            if sign.kind in ("++", "--"):
                return syntax.Increment(sign.position, sign.kind, self.unary(), postfix=False)
            return syntax.Unary(sign.position, sign.kind, self.unary())

    def postfix(self, node: Node) -> Node:
        if not self.at("[", ".", "->", "++", "--", "("):
            return node
        with ExitStack() as levels:
            while self.at("[", ".", "->", "++", "--"):
                levels.enter_context(self.nested())
                node = self.subscript(node) if self.at("[") else self._suffix(node, self.advance())
        if self.at("("):
            raise CompileError("only the name of a function can be called", self.peek().position)
        return node

    def subscript(self, base: Node) -> Node:
        bracket, index = self.expect("["), self.expression()
        self.expect("]")
        return syntax.Index(bracket.position, base, index)

    def _suffix(self, base: Node, sign: Token) -> Node:
        if sign.kind in ("++", "--"):
            return syntax.Increment(sign.position, sign.kind, base, postfix=True)
        name = self.expect("name", "the name of a field")
        return syntax.Member(name.position, base, name.text, arrow=sign.kind == "->")

    def primary(self) -> Node:
        if self.at("("):
            with self.nested():
                self.advance()
                if self.at("{"):
                    raise CompileError("GNU's '({ })' is not supported", self.peek().position)
                node = self.expression()
                self.expect(")")
            return self._call(node) if isinstance(node, syntax.Name) and self.at("(") else node
        if token := self.accept("name"):
            name = syntax.Name(token.position, token.text)
            return self._call(name) if self.at("(") else name
        if self.at("string"):
            position, parts = self.peek().position, []
            while token := self.accept("string"):
                parts.append(c_tokens.unquoted(token))
            return syntax.String(position, b"".join(parts))
        if token := self.accept("integer", "real", "character", *_CONSTANTS):
            return syntax.Literal(token.position, *_literal(token))
        raise self.expected("an expression")

    def _call(self, name: syntax.Name) -> Node:
        return syntax.Call(name.position, name.text, self.enclosed("(", self.assignment, ")"))


def _literal(token: Token) -> tuple[str, int | float]:
    match token.kind:
        case "integer":
            number, bits, signed = c_tokens.integer(token)
            return "u" * (not signed) + ("int" if bits == 32 else "long"), number
        case "real":
            real, bits = c_tokens.real(token)
            return "float" if bits == 32 else "double", real
        case "character":
            return "int", c_tokens.character(token)
    return _CONSTANTS[token.kind]
