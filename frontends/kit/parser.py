"""The base of a recursive-descent parser."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.frontends.kit.lexer import END, Token
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Chain(Generic[T]):
    """Operands with operators between them. It is flat, so that no stage recurses along it."""

    first: T
    rest: list[tuple[Token, T]]

    @property
    def operands(self) -> list[T]:
        return [self.first, *(operand for _, operand in self.rest)]

    def fold(self, operand: Callable[[T], R], combine: Callable[[Token, R, R], R]) -> R:
        """Combine the meanings of the operands from left to right."""
        result = operand(self.first)
        for operator, following in self.rest:
            result = combine(operator, result, operand(following))
        return result


class Parser:
    """A cursor over tokens. A subclass adds one method for each rule of its grammar."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._next = 0
        self._depth = 0

    def peek(self, ahead: int = 0) -> Token:
        """A token that is yet to be read, or with -1 the one just read."""
        return self._tokens[min(self._next + ahead, len(self._tokens) - 1)]

    def at(self, *kinds: str) -> bool:
        return self.peek().kind in kinds

    def advance(self) -> Token:
        token = self.peek()
        self._next += token.kind != END
        return token

    def accept(self, *kinds: str) -> Token | None:
        """Read the next token if it has one of these kinds."""
        return self.advance() if self.at(*kinds) else None

    def expect(self, kind: str, description: str | None = None) -> Token:
        if not self.at(kind):
            raise self.expected(description or f"'{kind}'")
        return self.advance()

    def expected(self, description: str) -> CompileError:
        """The error for finding the next token where something else should be."""
        token = self.peek()
        found = "the end of the file" if token.kind == END else f"'{token.text}'"
        return CompileError(f"expected {description}, found {found}", token.position)

    def separated(self, item: Callable[[], T], separator: str = ",") -> list[T]:
        """One or more items."""
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    def chain(self, operand: Callable[[], T], *operators: str) -> Chain[T]:
        """One or more operands, with any of these operators between them."""
        chain = Chain(operand(), [])
        while operator := self.accept(*operators):
            chain.rest.append((operator, operand()))
        return chain

    def between(self, opening: str, item: Callable[[], T], closing: str) -> T:
        """One item between brackets."""
        with self.nested():
            self.expect(opening)
            inner = item()
            self.expect(closing)
        return inner

    def enclosed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        """Any number of items, separated by commas, between brackets."""
        with self.nested():
            self.expect(opening)
            items = [] if self.at(closing) else self.separated(item)
            self.expect(closing, f"',' or '{closing}'")
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count a level of nesting that starts at the next token.

        Every cycle in the grammar must pass through here. That bounds the depth of the syntax
        tree, so that later stages may simply recurse.
        """
        if self._depth == MAX_NESTING:
            raise too_deep(self.peek().position)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
