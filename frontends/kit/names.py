"""A table of names that reports the mistakes made with them."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from gpuopt.frontends.kit.lexer import Token
from gpuopt.support.spelling import did_you_mean

T = TypeVar("T")


class Names(Generic[T]):
    """What names stand for, indexed by their tokens. `kind` is what errors call one of them.

    Reading an unknown name is an error with a suggestion, and so is defining one twice.
    """

    def __init__(self, kind: str, predefined: Mapping[str, T] | None = None) -> None:
        self._kind = kind
        self.meanings = dict(predefined or {})
        """By the text of each name, in the order of definition."""

    def __contains__(self, name: Token) -> bool:
        return name.text in self.meanings

    def __getitem__(self, name: Token) -> T:
        if name not in self:
            suggestion = did_you_mean(name.text, self.meanings)
            raise name.error(f"there is no {self._kind} '{name.text}'{suggestion}")
        return self.meanings[name.text]

    def __setitem__(self, name: Token, meaning: T) -> None:
        if name in self:
            raise name.error(f"the {self._kind} '{name.text}' is already defined")
        self.meanings[name.text] = meaning
