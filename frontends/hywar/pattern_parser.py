"""Parsing patterns and literals.

pattern = simple {":" simple}
simple  = name | "_" | ["-"] literal | "(" [pattern {"," pattern}] ")" | "[" ... "]"
"""

from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.syntax import Pattern
from gpuopt.frontends.hywar.type_parser import SignatureParser, is_capitalised
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import Real

LITERALS = ("integer", "float", "True", "False")
STARTS_PATTERN = ("name", "_", "(", "[", *LITERALS)

_LONGEST_INTEGER = 400
"""More digits than any type holds, and fewer than Python refuses to convert."""


class PatternParser(SignatureParser):
    def simple_patterns(self) -> list[Pattern]:
        patterns = []
        while self.at(*STARTS_PATTERN):
            patterns.append(self.simple_pattern())
        return patterns

    def pattern(self) -> Pattern:
        items = [self.simple_pattern()]
        while self.peek().text == ":":
            self.advance()
            items.append(self.simple_pattern())
        *heads, rest = items
        return syntax.ListPattern(heads[0].position, heads, rest) if heads else rest

    def simple_pattern(self) -> Pattern:
        position = self.peek().position
        if self.at(*LITERALS):
            return self.literal()
        if self.peek().text == "-" and self.peek(1).kind in ("integer", "float"):
            self.advance()
            return syntax.Literal(position, -self.literal().value)
        if self.accept("_"):
            return syntax.Wildcard(position)
        if self.at("["):
            return syntax.ListPattern(position, self.enclosed("[", self.pattern, "]"), None)
        if self.at("("):
            items = self.enclosed("(", self.pattern, ")")
            return items[0] if len(items) == 1 else syntax.TuplePattern(position, items)
        return self.variable("a pattern")

    def variable(self, description: str = "a name") -> syntax.Variable:
        name = self.expect("name", description)
        if is_capitalised(name):
            message = f"the name '{name.text}' must start with a lower-case letter"
            raise CompileError(message, name.position)
        if self.peek().text == "@":
            raise CompileError("Hywar has no '@' patterns", self.peek().position)
        return syntax.Variable(name.position, name.text)

    def literal(self) -> syntax.Literal:
        kind, text, position, _ = self.advance()
        if kind == "float":
            return syntax.Literal(position, Real(text))
        if kind != "integer":
            return syntax.Literal(position, kind == "True")
        if len(text) > _LONGEST_INTEGER:
            raise CompileError("this number is too large for any type", position)
        return syntax.Literal(position, int(text, 0 if text[1:2].isalpha() else 10))

    def expected(self, description: str) -> CompileError:
        token = self.peek()
        if token.kind == "foreign keyword":
            return CompileError(f"Hywar does not have Haskell's '{token.text}'", token.position)
        return super().expected(description)
