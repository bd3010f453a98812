"""Types: the specifiers and declarators that spell them.

C cannot be parsed without knowing which names are types, so this keeps the scopes of all names.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

from gpuopt.frontends.kit import Token, did_you_mean
from gpuopt.frontends.opencl import syntax, type_names
from gpuopt.frontends.opencl.expression_parser import ExpressionParser
from gpuopt.frontends.opencl.syntax import Node, Type
from gpuopt.frontends.opencl.tokens import (
    ADDRESS_SPACES,
    ATTRIBUTE,
    QUALIFIERS,
    SIGNS,
    STORAGE,
    TAGS,
    TYPE_WORDS,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

T = TypeVar("T")

_SPECIFIERS = frozenset((*QUALIFIERS, *STORAGE, *TYPE_WORDS, *SIGNS, *TAGS, ATTRIBUTE))

_Derivation: TypeAlias = Callable[[Type], Type]
"""Makes a pointer to a type, an array of it, or a function that returns it."""


class Specifiers(NamedTuple):
    """What a declaration says before its first declarator."""

    base: Type
    storage: frozenset[str]
    attributes: list[syntax.Attribute]


class TypeParser(ExpressionParser):
    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(tokens)
        self._scopes: list[dict[str, Type | None]] = [{}]
        """Each name that is declared, with its meaning if it is a type."""

    # ---- Scopes ----

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append({})
        try:
            yield
        finally:
            self._scopes.pop()

    def declare(self, name: str, meaning: Type | None = None) -> None:
        self._scopes[-1][name] = meaning

    def is_declared(self, name: str) -> bool:
        return any(name in scope for scope in self._scopes)

    def meaning(self, name: str, position: Position) -> Type | None:
        """The type that a name stands for. A built-in one, such as `uint`, may be shadowed."""
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        return syntax.Builtin(position, name) if name in type_names.ALL else None

    def at_type(self, ahead: int = 0) -> bool:
        kind, text, position, _ = self.peek(ahead)
        return kind in _SPECIFIERS or (kind == "name" and bool(self.meaning(text, position)))

    # ---- Specifiers ----

    def specifiers(self) -> Specifiers:
        position, base = self.peek().position, None
        words: list[Token] = []
        others: list[Token] = []
        attributes = self.attributes()
        while True:
            if token := self.accept(*QUALIFIERS, *STORAGE):
                others.append(token)
            elif base is None and (token := self.accept(*TYPE_WORDS, *SIGNS)):
                words.append(token)
            elif base or words or not self.at_type():
                break
            else:
                base = self._tagged() if self.at(*TAGS) else self._named()
            attributes += self.attributes()
        if base is None and not words:
            raise self._no_type()
        base = base or syntax.Builtin(position, type_names.from_words(words))
        storage = frozenset(token.kind for token in others if token.kind in STORAGE)
        return Specifiers(_qualified(others, base), storage, attributes)

    def _named(self) -> Type:
        token = self.advance()
        kind = syntax.Named if self.is_declared(token.text) else syntax.Builtin
        return kind(token.position, token.text)

    def _no_type(self) -> CompileError:
        if not self.at("name") or self.peek(1).kind not in ("name", "*", *_SPECIFIERS):
            return self.expected("a type")
        token = self.peek()
        known = [name for scope in self._scopes for name, meaning in scope.items() if meaning]
        hint = did_you_mean(token.text, [*known, *sorted(_SPECIFIERS), *type_names.ALL])
        return CompileError(f"there is no type '{token.text}'{hint}", token.position)

    def _tagged(self) -> Type:
        keyword, attributes = self.advance(), self.attributes()
        tag = None if self.at("{") else self.expect("name", "a name or '{'").text
        if keyword.kind == "enum":
            if not self.at("{"):
                return syntax.Enum(keyword.position, tag, None)
            items = self.listed(self._enumerator)
            return syntax.Enum(keyword.position, tag, items, attributes + self.attributes())
        fields = None
        if self.at("{"):
            with self.nested():
                fields = list(self._fields())
            attributes += self.attributes()
        return syntax.Record(keyword.position, keyword.kind, tag, fields, attributes)

    def _enumerator(self) -> syntax.Enumerator:
        name = self.expect("name", "a name")
        value = self.conditional() if self.accept("=") else None
        self.declare(name.text)
        return syntax.Enumerator(name.position, name.text, value)

    def _fields(self) -> Iterator[syntax.Declaration]:
        self.expect("{")
        while not self.accept("}"):
            if self.accept(";"):
                continue
            position, specifiers = self.peek().position, self._without_storage()
            items = (
                [] if self.at(";", ":") else self.separated(partial(self.declarator, specifiers))
            )
            if self.at(":"):
                raise CompileError("OpenCL C has no bit-fields", self.peek().position)
            self.expect(";", "',' or ';'")
            yield syntax.Declaration(position, specifiers.base, items)

    def _without_storage(self) -> Specifiers:
        position, specifiers = self.peek().position, self.specifiers()
        if storage := specifiers.storage - {"register"}:
            raise CompileError(f"'{min(storage)}' has no place here", position)
        return specifiers

    def attributes(self) -> list[syntax.Attribute]:
        found = []
        while self.accept(ATTRIBUTE):
            self.expect("(")
            found += self.enclosed("(", self._attribute, ")")
            self.expect(")")
        return found

    def _attribute(self) -> syntax.Attribute:
        def argument() -> Node:
            return self.type_name() if self.at_type() else self.assignment()

        word = self.accept("const") or self.expect("name", "an attribute")
        arguments = self.enclosed("(", argument, ")") if self.at("(") else []
        return syntax.Attribute(word.position, word.text.strip("_"), arguments)

    # ---- Declarators ----

    def declarator(self, specifiers: Specifiers, needs_name: bool = True) -> syntax.Declarator:
        position, type_ = self.peek().position, specifiers.base
        attributes = list(specifiers.attributes)
        with ExitStack() as levels:
            name, derivations = self._derivations(needs_name, attributes, levels)
        for derive in derivations:
            type_ = derive(type_)
        attributes += self.attributes()
        position, text = (name.position, name.text) if name else (position, "")
        return syntax.Declarator(position, text, type_, None, attributes)

    def _derivations(
        self, needs_name: bool, attributes: list[syntax.Attribute], levels: ExitStack
    ) -> tuple[Token | None, list[_Derivation]]:
        """The name, and the steps from the specifiers' type to its own. Each is a level deeper."""
        pointers: list[_Derivation] = []
        while star := self.accept("*"):
            levels.enter_context(self.nested())
            qualifiers = self._qualifiers()
            attributes += self.attributes()
            pointers += [partial(syntax.Pointer, star.position), partial(_qualified, qualifiers)]
        inner: list[_Derivation] = []
        if self.at("(") and not self.at_type(1) and self.peek(1).kind != ")":
            levels.enter_context(self.nested())
            self.advance()
            name, inner = self._derivations(needs_name, attributes, levels)
            self.expect(")")
        elif not (name := self.accept("name")):
            self.refuse_keyword_as_name()
            if needs_name:
                raise self.expected("a name")
        suffixes = []
        while self.at("[", "("):
            levels.enter_context(self.nested())
            suffixes.append(self._array() if self.at("[") else self._function())
        return name, [*pointers, *reversed(suffixes), *inner]

    def _qualifiers(self) -> list[Token]:
        return list(iter(lambda: self.accept(*QUALIFIERS), None))

    def refuse_keyword_as_name(self) -> None:
        """C has no such keywords, so code that comes from there may have them as names."""
        for word in (self.peek(-1), self.peek()):
            if word.text in (*ADDRESS_SPACES, "kernel"):
                message = f"'{word.text}' is a keyword, so it cannot be a name"
                raise CompileError(message, word.position)

    def _array(self) -> _Derivation:
        bracket = self.advance()
        while self.accept("const", "restrict", "volatile", "static"):
            pass  # A parameter's promises about itself change nothing that it does.
        length = None if self.at("]") else self.assignment()
        self.expect("]")
        return lambda element: syntax.Array(bracket.position, element, length)

    def _function(self) -> _Derivation:
        opening, variadic = self.advance(), False
        parameters: list[syntax.Declarator] = []
        if self.at("void") and self.peek(1).kind == ")":
            self.advance()
        with self.scope():
            while not variadic and not self.at(")"):
                if parameters:
                    self.expect(",", "',' or ')'")
                if not (variadic := bool(self.accept("..."))):
                    parameters.append(self.declarator(self._without_storage(), needs_name=False))
                    self.declare(parameters[-1].name)
        self.expect(")")
        return lambda result: syntax.FunctionType(opening.position, result, parameters, variadic)

    def type_name(self) -> Type:
        declarator = self.declarator(self._without_storage(), needs_name=False)
        if declarator.name:
            raise CompileError(f"expected ')', found '{declarator.name}'", declarator.position)
        return declarator.type

    def listed(self, item: Callable[[], T]) -> list[T]:
        """Items in braces, of which the last may have a comma after it too."""
        items = []
        with self.nested():
            self.expect("{")
            while not self.accept("}"):
                items.append(item())
                if not self.at("}"):
                    self.expect(",", "',' or '}'")
        return items


def _qualified(words: Sequence[Token], type_: Type) -> Type:
    spaces = [word for word in words if word.kind in ADDRESS_SPACES]
    if other := next((word for word in spaces if word.kind != spaces[0].kind), None):
        message = f"this cannot be both '{spaces[0].kind}' and '{other.kind}'"
        raise CompileError(message, other.position)
    qualifiers = frozenset(word.kind for word in words if word.kind in QUALIFIERS)
    return syntax.Qualified(type_.position, type_, qualifiers) if qualifiers else type_
