"""Statements and whole files, from tokens to the syntax tree."""

from collections.abc import Sequence

from gpuopt.frontends.kit import END
from gpuopt.frontends.opencl import syntax
from gpuopt.frontends.opencl.declaration_parser import DeclarationParser
from gpuopt.frontends.opencl.preprocessor import preprocess
from gpuopt.frontends.opencl.syntax import Node
from gpuopt.frontends.opencl.tokens import ATTRIBUTE, NEWLINE, UNROLL
from gpuopt.support.errors import CompileError

_LOOPS = ("for", "while", "do")
_LABELS = ("case", "default")


def parse(
    text: str, file: str, defines: Sequence[str] = (), include_dirs: Sequence[str] = ()
) -> syntax.Program:
    return OpenCLParser(preprocess(text, file, defines, include_dirs)).program()


class OpenCLParser(DeclarationParser):
    def program(self) -> syntax.Program:
        position, items = self.peek().position, []
        while not self.at(END):
            if not self.accept(";"):
                items.append(self.external())
        return syntax.Program(position, items)

    def external(self) -> syntax.Declaration | syntax.Function:
        specifiers = self.specifiers()
        first = self.first_declarator(specifiers)
        if not (first and isinstance(first.type, syntax.FunctionType) and self.at("{")):
            return self.rest_of_declaration(specifiers, first)
        self.declare(first.name)
        with self.scope():
            for parameter in first.type.parameters:
                self.declare(parameter.name)
            body = self.block()
        return syntax.Function(
            first.position, first.name, first.type, specifiers.storage, first.attributes, body
        )

    def block(self) -> syntax.Block:
        items: list[Node] = []
        with self.nested(), self.scope():
            opening = self.expect("{")
            while not self.accept("}"):
                if self.at(END):
                    raise CompileError("this '{' has no closing '}'", opening.position)
                if self.at(*_LABELS):
                    items.append(self._label())
                else:
                    items.append(self.declaration() if self._at_declaration() else self.statement())
        return syntax.Block(opening.position, items)

    def _at_declaration(self) -> bool:
        """Two names in a row can only be one, if of a type that is misspelt."""
        if self.at(ATTRIBUTE):
            return not self._at_statement_attribute()
        return self.at_type() or (self.at("name") and self.peek(1).kind == "name")

    def _at_statement_attribute(self) -> bool:
        return self.peek(3).text.strip("_") in ("opencl_unroll_hint", "fallthrough")

    def statement(self) -> Node:
        token = self.peek()
        match token.kind:
            case "{":
                return self.block()
            case ";":
                return syntax.Block(self.advance().position, [])
            case "if":
                return self._if()
            case "for" | "while" | "do":
                return self._loop()
            case "switch":
                return self._switch()
            case "break" | "continue" | "return":
                return self._jump()
            case "case" | "default":
                return self._labelled()
            case kind if kind in (UNROLL, ATTRIBUTE):
                return self._unrolled()
            case kind if kind == "goto" or (kind == "name" and self.peek(1).kind == ":"):
                raise CompileError("'goto' and its labels are not supported", token.position)
        node = self.expression()
        self.expect(";")
        return node

    def _body(self) -> Node:
        """With its braces or without, it is one level of nesting."""
        if self.at("{"):
            return self.block()
        with self.nested():
            return self.statement()

    def _condition(self) -> Node:
        self.expect("(")
        node = self.expression()
        self.expect(")")
        return node

    def _if(self) -> Node:
        position = self.advance().position
        arms = [(self._condition(), self._body())]
        while self.accept("else"):
            if not self.accept("if"):
                return syntax.If(position, arms, self._body())
            arms.append((self._condition(), self._body()))
        return syntax.If(position, arms, None)

    def _loop(self) -> syntax.Loop:
        word = self.advance()
        if word.kind == "while":
            return syntax.Loop(word.position, None, self._condition(), None, self._body())
        if word.kind == "do":
            body, _, condition = self._body(), self.expect("while"), self._condition()
            self.expect(";")
            return syntax.Loop(word.position, None, condition, None, body, tests_first=False)
        self.expect("(")
        with self.scope():
            start = self.declaration() if self._at_declaration() else self._clause(";")
            test, step = self._clause(";"), self._clause(")")
            return syntax.Loop(word.position, start, test, step, self._body())

    def _clause(self, end: str) -> Node | None:
        node = None if self.at(end) else self.expression()
        self.expect(end)
        return node

    def _unrolled(self) -> Node:
        hint = None
        while self.at(UNROLL, ATTRIBUTE):
            if pragma := self.accept(UNROLL):
                hint = syntax.Unroll(pragma.position, self._clause(NEWLINE))
            for attribute in self.attributes():
                if attribute.name == "opencl_unroll_hint":
                    hint = syntax.Unroll(attribute.position, next(iter(attribute.arguments), None))
        if hint is None:
            return self.statement()
        if not self.at(*_LOOPS):
            raise self.expected("a loop to unroll")
        loop = self._loop()
        loop.unroll = hint
        return loop

    def _switch(self) -> Node:
        position = self.advance().position
        return syntax.Switch(position, self._condition(), self._body())

    def _labelled(self) -> Node:
        items = []
        while self.at(*_LABELS):
            items.append(self._label())
        return syntax.Block(items[0].position, [*items, self._body()])

    def _label(self) -> Node:
        word = self.advance()
        value = self.conditional() if word.kind == "case" else None
        self.expect(":")
        return syntax.Label(word.position, value)

    def _jump(self) -> Node:
        word = self.advance()
        value = self.expression() if word.kind == "return" and not self.at(";") else None
        self.expect(";")
        return syntax.Jump(word.position, word.kind, value)
