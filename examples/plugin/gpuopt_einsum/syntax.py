"""The syntax tree and the parser."""

from typing import NamedTuple, TypeAlias

from gpuopt.frontends.kit import END, Chain, Lexer, Parser, Token

LEXER = Lexer.simple("input output ( ) [ ] , : = + - * / ^")


class Access(NamedTuple):
    name: Token
    indices: list[Token]


class Call(NamedTuple):
    function: Token
    arguments: list["Expression"]


Expression: TypeAlias = Token | Access | Call | Chain["Expression"]
Term: TypeAlias = tuple[Expression, list[Access]]  # A product, and all the accesses in it.
Statement: TypeAlias = tuple[Access, Chain[Term]]


class EinsumParser(Parser):
    def program(self) -> tuple[list[tuple[Token, Access]], list[Statement], list[Token]]:
        self.expect("input")
        inputs, statements = self.separated(self.input), []
        while not self.accept("output"):
            target = self.access("a statement or 'output'")
            self.expect("=")
            statements.append((target, self.chain(self.term, "+", "-")))
        outputs = self.separated(self.name)
        self.expect(END, "',' or the end")
        return inputs, statements, outputs

    def input(self) -> tuple[Token, Access]:
        name = self.name()
        self.expect(":")
        return name, self.access("a type")

    def name(self) -> Token:
        return self.expect("name", "a name")

    def access(self, description: str) -> Access:
        name = self.expect("name", description)
        return Access(name, self.enclosed("[", self.name, "]") if self.at("[") else [])

    def term(self) -> Term:
        self.reads: list[Access] = []
        return self.product(), self.reads

    def sum(self) -> Expression:
        return self.chain(self.product, "+", "-")

    def product(self) -> Expression:
        return self.chain(self.factor, "*", "/")

    def factor(self) -> Expression:
        if minus := self.accept("-"):
            return Call(minus, [self.operand()])
        base = self.atom()
        return Chain(base, [(power, self.operand())]) if (power := self.accept("^")) else base

    def operand(self) -> Expression:
        with self.nested():
            return self.factor()

    def atom(self) -> Expression:
        if number := self.accept("number"):
            return number
        if self.at("("):
            return self.between("(", self.sum, ")")
        if self.at("name") and self.peek(1).kind == "(":
            return Call(self.name(), self.enclosed("(", self.sum, ")"))
        self.reads.append(self.access("a value"))
        return self.reads[-1]
