"""Text to syntax tree: declarations and statements, by recursive descent."""

from gpuopt.frontends.kit import END, Token
from gpuopt.frontends.kit.c_tokens import ASSIGNMENTS, FIXITIES
from gpuopt.frontends.polycute import syntax
from gpuopt.frontends.polycute.expression_parser import ExpressionParser
from gpuopt.frontends.polycute.tokens import LEXER, TYPE_WORDS
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_ONLY_CONTINUE = {*FIXITIES, *ASSIGNMENTS, "[", ".", "->", "?", ",", ";"} - {"+", "-", "*", "&"}
"""Tokens that follow an operand, and cannot start a statement that does anything."""


def parse(text: str, file: str) -> list[syntax.Declaration]:
    return _Parser(LEXER.tokenize(text, file)).declarations()


class _Parser(ExpressionParser):
    def name(self) -> Token:
        return self.expect("name", "a name")

    def semicolon(self) -> None:
        """One that is missing at the end of a line is reported there."""
        if not self.accept(";"):
            error, last = self.expected("';'"), self.peek(-1)
            if self.peek().starts_line:
                end = last.position._replace(column=last.position.column + len(last.text))
                raise CompileError(error.message, end)
            raise error

    # ---- Declarations ----

    def declarations(self) -> list[syntax.Declaration]:
        found: list[syntax.Declaration] = []
        while not self.at(END):
            if self.at("struct") and self.peek(2).kind == ";":
                self.base_type()
            elif self.at("struct") and self.peek(2).kind == "{":
                found.append(self.struct())
            elif not self.accept(";"):
                found.append(self.function_or_globals())
        return found

    def struct(self) -> syntax.Struct:
        self.advance()
        name, fields = self.name(), list[syntax.Declarator]()
        self.expect("{")
        while not self.accept("}"):
            fields += self.variables(self.type()).items
        return syntax.Struct(name.position, name.text, fields)

    def function_or_globals(self) -> syntax.Declaration:
        extern, type_ = self.accept("extern"), self.type()
        if self.peek(1).kind != "(":
            if extern:
                raise CompileError("only a function can be 'extern'", extern.position)
            return self.variables(type_)
        name, parameters = self.name(), self.parameters()
        body = self.block() if self.at("{") and not extern else None
        if body is None:
            self.expect(";", "';'" if extern else "'{' or ';'")
        end = self.peek(-1).position
        return syntax.Function(name.position, name.text, type_, parameters, bool(extern), body, end)

    def variables(self, type_: syntax.Type) -> syntax.Variables:
        items = self.separated(lambda: self.declarator(type_))
        self.semicolon()
        return syntax.Variables(type_.position, items)

    def declarator(self, type_: syntax.Type) -> syntax.Declarator:
        name = self.name()
        if self.at("["):
            message = f"a vector is declared as in 'int 32 [] {name.text} = int 32 [n];'"
            raise CompileError(message, self.peek().position)
        if self.at("("):
            raise CompileError("a function is declared only at the top level", name.position)
        value = self.initialiser() if self.accept("=") else None
        return syntax.Declarator(name.position, type_, name.text, value)

    def initialiser(self) -> syntax.Node:
        if not self.at("{"):
            return self.assignment()
        with self.nested():
            start, items = self.advance().position, []
            while not self.at("}"):
                items.append(self.initialiser())
                if not self.accept(","):
                    break
            self.expect("}", "',' or '}'")
        return syntax.Braces(start, items)

    # ---- Statements ----

    def block(self) -> syntax.Block:
        start, items = self.expect("{").position, []
        while not self.accept("}"):
            if self.at(END):
                raise CompileError("this '{' is never closed", start)
            items.append(self.body() if self.at("{") else self.statement())
        return syntax.Block(start, items)

    def body(self) -> syntax.Node:
        """A statement within another."""
        with self.nested():
            return self.block() if self.at("{") else self.statement()

    def statement(self) -> syntax.Node:
        start = self.peek().position
        if self.accept(";"):
            return syntax.Block(start, [])
        if self.accept("if"):
            return self.if_(start)
        if self.accept("while"):
            return syntax.Loop(start, None, self.parenthesised(), None, self.body())
        if self.accept("do"):
            body = self.body()
            self.expect("while")
            condition = self.parenthesised()
            self.semicolon()
            return syntax.Loop(start, None, condition, None, body, tests_first=False)
        if self.accept("for"):
            return self.for_(start)
        if self.accept("switch"):
            with self.nested():
                return syntax.Switch(start, self.parenthesised(), self.block())
        if token := self.accept("case", "default"):
            label = syntax.Label(start, self.conditional() if token.kind == "case" else None)
            self.expect(":")
            return label
        if token := self.accept("break", "continue", "return"):
            value = self.expression() if token.kind == "return" and not self.at(";") else None
            self.semicolon()
            return syntax.Jump(start, token.kind, value)
        if token := self.accept("spawn", "sync"):
            if token.kind == "sync" and self.at(";"):
                message = "'sync' waits only for the spawns within it, as in 'sync { spawn f(); }'"
                raise CompileError(message, start)
            guard = self.parenthesised() if self.at_condition() else None
            looks_like_call = guard is not None and self.at_arguments(0)
            return syntax.Parallel(start, token.kind, guard, self.body(), looks_like_call)
        if token := self.accept("atomic", "release"):
            reeval = self.accept("reeval") if token.kind == "atomic" else None
            return syntax.Parallel(start, (reeval or token).kind, None, self.body())
        return self.simple_statement()

    def simple_statement(self) -> syntax.Node:
        if self.at("struct") and self.peek(2).kind == "{":
            raise CompileError("a struct is defined only at the top level", self.peek().position)
        if self.at_type():
            return self.variables(self.type())
        after = self.peek(1)
        if self.at("name") and after.kind in ("name", *TYPE_WORDS) and not after.starts_line:
            raise self.not_a_type()
        node = self.expression()
        self.semicolon()
        return node

    def if_(self, start: Position) -> syntax.If:
        arms = [(self.parenthesised(), self.body())]
        while self.accept("else"):
            if not self.accept("if"):
                return syntax.If(start, arms, self.body())
            arms.append((self.parenthesised(), self.body()))
        return syntax.If(start, arms, None)

    def for_(self, start: Position) -> syntax.Node:
        self.expect("(")
        first: syntax.Node | None
        if self.at_type():
            type_ = self.type()
            if self.peek(1).text == "to":
                name, _, count = self.name(), self.advance(), self.expression()
                self.expect(")")
                variable = syntax.Declarator(name.position, type_, name.text)
                return syntax.For(start, variable, count, self.body())
            first = self.variables(type_)
        elif self.peek(1).text == "to":
            raise self.expected("the type of the variable, as in 'for (int 32 i to n)'")
        else:
            first = None if self.accept(";") else self.simple_statement()
        condition = None if self.at(";") else self.expression()
        self.semicolon()
        step = None if self.at(")") else self.expression()
        self.expect(")")
        return syntax.Loop(start, first, condition, step, self.body())

    def at_condition(self) -> bool:
        """Whether a parenthesis comes next, and what follows it need not continue an expression."""
        if not self.at("("):
            return False
        after = self.after_parentheses(0)
        kind = self.peek(after).kind
        if kind in ("++", "--"):
            return self.peek(after + 1).kind not in _ONLY_CONTINUE
        if self.peek(1).kind in ("deref", "*") and self.at_arguments(after):
            return False
        return kind not in _ONLY_CONTINUE

    def at_arguments(self, ahead: int) -> bool:
        """Whether a parenthesis starts there, and is the end of a statement."""
        return self.peek(ahead).kind == "(" and self.peek(self.after_parentheses(ahead)).kind == ";"
