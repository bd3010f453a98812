"""Types and expressions, by recursive descent."""

from contextlib import ExitStack

from gpuopt.frontends.kit import END, Operator, Parser, Token, parse_infix
from gpuopt.frontends.kit.c_tokens import ASSIGNMENTS, FIXITIES
from gpuopt.frontends.polycute import syntax, types
from gpuopt.frontends.polycute.tokens import TYPE_WORDS, literal
from gpuopt.support.errors import CompileError

_LITERALS = ("integer", "real", "string", "character", "true", "false", "null")
_PREFIXES = ("-", "+", "!", "~", "++", "--", "deref", "ref", "pointer", "*", "&")
_SYNONYMS = {"*": "deref", "&": "pointer"}
_WIDTHS = {"int": ("8", "16", "32", "64"), "uint": ("8", "16", "32", "64"), "float": ("32", "64")}
_C_TYPES = {
    "char": "int 8",
    "short": "int 16",
    "long": "int 64",
    "unsigned": "uint 32",
    "size_t": "uint 64",
    "double": "float 64",
}


class ExpressionParser(Parser):
    # ---- Types ----

    def type(self) -> syntax.Type:
        start, base = self.peek().position, self.base_type()
        suffixes: list[Token | syntax.Parameters] = []
        with ExitStack() as levels:
            while self.at("ref", "pointer", "lock", "(") or self.at_brackets():
                levels.enter_context(self.nested())
                if self.at("("):
                    suffixes.append(self.parameters())
                    self.expect("pointer", "'pointer' after the parameters of a function type")
                    continue
                suffixes.append(token := self.advance())
                if token.kind == "[":
                    self.advance()
        if self.at("*"):
            message = "a pointer type is written with 'pointer', as in 'int 32 pointer'"
            raise CompileError(message, self.peek().position)
        return syntax.Type(start, base, suffixes)

    def at_brackets(self) -> bool:
        return self.at("[") and self.peek(1).kind == "]"

    def base_type(self) -> types.Type | Token:
        if not (word := self.accept(*TYPE_WORDS)):
            raise self.not_a_type()
        if word.kind == "struct":
            return self.expect("name", "the name of a struct")
        if word.kind not in _WIDTHS:
            return types.Basic(word.kind)
        *others, last = _WIDTHS[word.kind]
        if self.peek().text not in (*others, last):
            raise self.expected(f"a width of {', '.join(others)} or {last} after '{word.kind}'")
        bits = int(self.advance().text)
        if word.kind == "float":
            return types.Float(bits)
        return types.Integer(bits, signed=word.kind == "int")

    def not_a_type(self) -> CompileError:
        token = self.peek()
        if token.text in _C_TYPES:
            message = f"'{token.text}' is not a type; write '{_C_TYPES[token.text]}'"
            return CompileError(message, token.position)
        if token.text in ("const", "static", "typedef", "enum", "union", "goto"):
            return CompileError(f"Polycute has no '{token.text}'", token.position)
        return self.expected("a type, such as 'int 32' or 'struct Name'")

    def parameters(self) -> syntax.Parameters:
        start, items, variadic = self.expect("(").position, [], False
        if self.at("void") and self.peek(1).kind == ")":
            self.advance()
        elif not self.at(")"):
            items.append(self.parameter())
            while self.accept(",") and not (variadic := bool(self.accept("..."))):
                items.append(self.parameter())
        self.expect(")", "')'" if variadic else "',' or ')'")
        return syntax.Parameters(start, items, variadic)

    def parameter(self) -> syntax.Declarator:
        type_ = self.type()
        name = self.accept("name")
        return syntax.Declarator((name or type_).position, type_, name.text if name else "")

    def at_type(self, ahead: int = 0) -> bool:
        """Whether a type starts there, and is not the start of a new vector."""
        if self.peek(ahead).kind not in TYPE_WORDS:
            return False
        ahead += 1 if self.peek(ahead).kind in ("bool", "void") else 2
        while True:
            kind = self.peek(ahead).kind
            if kind == "(":
                ahead = self.after_parentheses(ahead)
            elif kind == "[" and self.peek(ahead + 1).kind == "]":
                ahead += 2
            elif kind in ("ref", "pointer", "lock"):
                ahead += 1
            else:
                return kind != "["

    def after_parentheses(self, ahead: int) -> int:
        """How far ahead the token lies that follows the partner of the `(` there."""
        depth = 0
        while self.peek(ahead).kind != END:
            depth += {"(": 1, ")": -1}.get(self.peek(ahead).kind, 0)
            ahead += 1
            if depth == 0:
                break
        return ahead

    # ---- Expressions ----

    def expression(self) -> syntax.Node:
        items = self.separated(self.assignment)
        return items[0] if len(items) == 1 else syntax.Comma(items[0].position, items)

    def parenthesised(self) -> syntax.Node:
        self.expect("(")
        inner = self.expression()
        self.expect(")")
        return inner

    def assignment(self) -> syntax.Node:
        target = self.conditional()
        if not self.at(*ASSIGNMENTS):
            return target
        with self.nested():
            token = self.advance()
            return syntax.Assign(token.position, target, token.kind[:-1], self.assignment())

    def conditional(self) -> syntax.Node:
        arms, last = [], parse_infix(self.unary, self.operator, _infix)
        while self.accept("?"):
            with self.nested():
                arms.append((last, self.expression()))
            self.expect(":")
            last = parse_infix(self.unary, self.operator, _infix)
        return syntax.Conditional(arms[0][0].position, arms, last) if arms else last

    def operator(self) -> Operator | None:
        fixity = FIXITIES.get(self.peek().kind)
        return fixity and Operator(self.advance(), fixity)

    def unary(self) -> syntax.Node:
        if self.at("(") and self.at_type(1):
            with self.nested():
                start, type_ = self.advance().position, self.type()
                self.expect(")")
                return syntax.Cast(start, type_, self.unary())
        if not self.at(*_PREFIXES) or (self.at("deref") and self.peek(1).kind == "("):
            return self.postfix()
        with self.nested():
            token = self.advance()
            if token.kind in ("++", "--"):
                return syntax.Assign(token.position, self.unary(), token.kind[0], None)
            return syntax.Unary(token.position, _SYNONYMS.get(token.kind, token.kind), self.unary())

    def postfix(self) -> syntax.Node:
        node = self.primary()
        with ExitStack() as levels:
            while self.at("(", "[", ".", "->", "++", "--"):
                levels.enter_context(self.nested())
                node = self.suffixed(node, self.advance())
        return node

    def suffixed(self, node: syntax.Node, token: Token) -> syntax.Node:
        match token.kind:
            case "(":
                arguments = [] if self.at(")") else self.separated(self.argument)
                self.expect(")", "',' or ')'")
                return syntax.Call(node.position, node, arguments)
            case "[":
                index = self.expression()
                self.expect("]")
                return syntax.Index(token.position, node, index)
            case "." | "->":
                name = self.expect("name", "the name of a field")
                return syntax.Member(name.position, node, name.text, token.kind == "->")
        return syntax.Assign(token.position, node, token.kind[0], None, postfix=True)

    def argument(self) -> syntax.Node:
        return self.type() if self.at_type() else self.assignment()

    def primary(self) -> syntax.Node:
        start = self.peek().position
        if token := self.accept(*_LITERALS):
            type_, value = literal(token)
            pieces = [value]
            while token.kind == "string" and self.at("string"):
                pieces.append(literal(self.advance())[1])
            return syntax.Literal(start, type_, "".join(map(str, pieces)) if pieces[1:] else value)
        if token := self.accept("name"):
            return syntax.Name(start, token.text)
        with self.nested():
            if self.accept("deref"):
                return syntax.Unary(start, "deref", self.parenthesised())
            if self.at("("):
                return self.parenthesised()
            if self.at(*TYPE_WORDS):
                element = self.type()
                self.expect("[", "the '[' of a new vector, as in 'int 32 [n]'")
                length = self.expression()
                self.expect("]")
                return syntax.NewVector(start, element, length)
        raise self.expected("an expression")


def _infix(operands: list[syntax.Node], operators: list[Operator]) -> syntax.Node:
    return syntax.Infix(operands[0].position, operands, [op.token for op in operators])
