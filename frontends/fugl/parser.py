"""Text to syntax tree, by recursive descent."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from gpuopt.frontends.fugl import syntax
from gpuopt.frontends.fugl.tokens import FIXITIES, LEXER, literal_value
from gpuopt.frontends.kit import END, Operator, Parser, Token, parse_infix
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

T = TypeVar("T")

_LITERALS = ("integer", "float", "string", "character", "true", "false")


def parse(text: str, file: str, *, primitives: bool = False) -> list[syntax.Declaration]:
    """With `primitives`, a function may lack its body."""
    return _Parser(LEXER.tokenize(text, file), primitives).declarations(END)


class _Parser(Parser):
    def __init__(self, tokens: list[Token], primitives: bool):
        super().__init__(tokens)
        self.primitives = primitives
        self.lines_matter = False
        """Whether a `(`, `[` or `-` that starts a line starts a new expression."""

    @contextmanager
    def lines(self, matter: bool) -> Iterator[None]:
        outer, self.lines_matter = self.lines_matter, matter
        yield
        self.lines_matter = outer

    def list_until(self, closing: str, item: Callable[[], T]) -> list[T]:
        """Items with commas between them, and perhaps after them. `closing` is left unread."""
        items = []
        with self.lines(False):
            while not self.at(*closing.split()):
                items.append(item())
                if not self.accept(","):
                    break
        return items

    def bracketed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        self.expect(opening)
        items = self.list_until(closing, item)
        self.expect(closing, f"',' or '{closing}'")
        return items

    def name(self) -> Token:
        return self.expect("name", "a name")

    # ---- Declarations ----

    def declarations(self, closing: str) -> list[syntax.Declaration]:
        found = []
        while not self.accept(closing):
            found.append(self.declaration(top_level=closing == END))
        return found

    def declaration(self, top_level: bool) -> syntax.Declaration:
        if top_level and self.accept("import"):
            path = self.expect("string", "the name of a file, in quotes")
            return syntax.Import(path.position, str(literal_value(path)))
        if self.accept("namespace"):
            with self.nested():
                name = self.name()
                self.expect("{")
                return syntax.Namespace(name.position, name.text, self.declarations("}"))
        if self.accept("type"):
            name = self.name()
            return syntax.Record(name.position, name.text, self.bracketed("{", self.typed, "}"))
        is_gpu = self.accept("gpu") is not None
        others = "'type', 'namespace' or " + ("'import'" if top_level else "'}'")
        self.expect("func", None if is_gpu else f"'func', {others}")
        name = self.name()
        parameters, result = self.heading()
        body = None if self.primitives and not self.at("{") else self.block()
        return syntax.Function(name.position, name.text, is_gpu, parameters, result, body)

    def heading(self) -> tuple[list[syntax.Typed], syntax.Type | None]:
        signature = self.signature(self.typed)
        if self.at("->"):
            message = "the return type goes inside the parentheses, as in (Int x -> Int)"
            raise CompileError(message, self.peek().position)
        return signature

    def signature(
        self, parameter: Callable[[], syntax.Typed]
    ) -> tuple[list[syntax.Typed], syntax.Type | None]:
        self.expect("(")
        parameters = self.list_until("-> )", parameter)
        result = self.type() if self.accept("->") else None
        self.expect(")", None if result else "',', '->' or ')'")
        return parameters, result

    # ---- Types ----

    def typed(self, needs_name: bool = True) -> syntax.Typed:
        start = self.peek().position
        mutable, type_ = self.modified_type()
        if not (needs_name or self.at("name")):
            return syntax.Typed(start, "", type_, mutable)
        name = self.expect("name", "a name after the type")
        return syntax.Typed(name.position, name.text, type_, mutable)

    def modified_type(self) -> tuple[bool, syntax.Type]:
        if self.at("gpu") and self.peek(1).kind == "mutable":
            start = self.advance().position
            self.advance()
            return True, syntax.DeviceType(start, self.type())
        return self.accept("mutable") is not None, self.type()

    def type(self) -> syntax.Type:
        start = self.peek().position
        with self.nested():
            if self.accept("gpu"):
                names_variable = self.peek(1).kind in ("=", ",", "->", ")", "}")
                is_modifier = self.at("[") or (self.peek().text == "String" and self.at("name"))
                if is_modifier or (self.at("name") and not names_variable):
                    return syntax.DeviceType(start, self.type())
                return syntax.TypeName(start, ["gpu"])
            if self.accept("["):
                element = self.type()
                self.expect("]")
                return syntax.ArrayType(start, element)
            if self.at("("):
                return self.parenthesised_type(start)
        path = self.separated(lambda: self.expect("name", "a type").text, ".")
        return syntax.TypeName(start, path)

    def parenthesised_type(self, start: Position) -> syntax.Type:
        parts, result = self.signature(lambda: self.typed(needs_name=False))
        if result is not None:
            return syntax.FunctionType(start, parts, result)
        if len(parts) == 1 and not (parts[0].name or parts[0].mutable):
            return parts[0].type
        if not (parts and all(part.name for part in parts)):
            message = "a tuple's fields have names, as in (Int a, Int b), and a function has '->'"
            raise CompileError(message, start)
        return syntax.TupleType(start, parts)

    # ---- Expressions ----

    def block(self) -> syntax.Block:
        start, items = self.expect("{").position, []
        with self.lines(True):
            while not self.accept("}"):
                if self.at(END):
                    raise CompileError("this '{' is never closed", start)
                items.append(self.expression())
        return syntax.Block(start, items)

    def expression(self) -> syntax.Node:
        left = parse_infix(self.unary, self.operator, _infix)
        if not self.at("="):
            return left
        with self.nested():
            self.advance()
            return syntax.Assign(left.position, left, self.expression())

    def starts_anew(self) -> bool:
        return self.lines_matter and self.peek().starts_line and self.at("(", "[", "-")

    def operator(self) -> Operator | None:
        if self.peek().kind not in FIXITIES or self.starts_anew():
            return None
        return Operator(token := self.advance(), FIXITIES[token.kind])

    def unary(self) -> syntax.Node:
        if not self.at("-", "!"):
            return self.postfix()
        with self.nested():
            token = self.advance()
            return syntax.Unary(token.position, token.kind, self.unary())

    def postfix(self) -> syntax.Node:
        node = self.primary()
        with ExitStack() as levels:
            while self.at("(", ".") and not self.starts_anew():
                levels.enter_context(self.nested())
                if self.accept("."):
                    name = self.name()
                    node = syntax.Member(name.position, node, name.text)
                else:
                    arguments = self.bracketed("(", self.expression, ")")
                    node = syntax.Call(node.position, node, arguments)
        if self.at("[") and not self.peek().starts_line and self.peek(-1).kind in ("name", "]"):
            message = "an element is read with get(array, index), and written with set"
            raise CompileError(message, self.peek().position)
        return node

    def primary(self) -> syntax.Node:
        start = self.peek().position
        if token := self.accept(*_LITERALS):
            return syntax.Literal(start, literal_value(token))
        if token := self.accept("name", "gpu"):
            return syntax.Name(start, token.text)
        with self.nested(), self.lines(False):
            if self.at("["):
                return syntax.Array(start, self.bracketed("[", self.expression, "]"))
            if self.at("(") and (self.peek(1).kind, self.peek(2).kind) == ("name", "="):
                return syntax.Tuple(start, self.bracketed("(", self.field, ")"))
            if self.accept("("):
                inner = self.expression()
                if self.at(","):
                    message = "a tuple's fields have names, as in (a = 1, b = 2)"
                    raise CompileError(message, self.peek().position)
                self.expect(")")
                return inner
            if self.accept("if"):
                return self.conditional(start)
            if self.accept("let"):
                bindings = self.separated(self.binding)
                if not self.at("{"):
                    raise self.expected("',' or the '{' that starts the block of this 'let'")
                return syntax.Let(start, bindings, self.block())
            if self.accept("func"):
                return syntax.Lambda(start, *self.heading(), self.block())
        if self.at("{"):
            message = "a block belongs to a 'func', a 'let' or an 'if'; a loop is a call of 'for'"
            raise CompileError(message, start)
        raise self.expected("an expression")

    def conditional(self, start: Position) -> syntax.If:
        arms = [self.arm()]
        while token := self.accept("elseif", "else"):
            if token.kind == "else" and not self.accept("if"):
                return syntax.If(start, arms, self.block())
            arms.append(self.arm())
        return syntax.If(start, arms, None)

    def arm(self) -> tuple[syntax.Node, syntax.Block]:
        if isinstance(condition := self.expression(), syntax.Assign):
            raise CompileError("'=' assigns; to compare, write '=='", condition.position)
        return condition, self.block()

    def field(self) -> syntax.Binding:
        name = self.expect("name", "the name of a field")
        self.expect("=")
        return syntax.Binding(name.position, name.text, self.expression())

    def binding(self) -> syntax.Binding:
        skip = int(self.at("mutable"))
        if (self.peek(skip).kind, self.peek(skip + 1).kind) == ("name", "="):
            mutable, type_ = self.accept("mutable") is not None, None
        else:
            mutable, type_ = self.modified_type()
        name = self.name()
        self.expect("=")
        return syntax.Binding(name.position, name.text, self.expression(), type_, mutable)


def _infix(operands: list[syntax.Node], operators: list[Operator]) -> syntax.Node:
    return syntax.Infix(operands[0].position, operands, [op.token for op in operators])
