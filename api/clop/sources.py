"""A fragment's text, and the little that must be known of it before its variables are."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from gpuopt import cache
from gpuopt.files import stamp
from gpuopt.program import TEXT
from gpuopt.request import Dependencies, Request
from gpuopt.runtime.failures import quote_sources
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import record_imports
from gpuopt.support.source import Position
from gpuopt.support.text import decode

_Names: TypeAlias = Sequence[tuple[str, Position]]


class Source(NamedTuple):
    text: bytes
    defines: tuple[str, ...]
    include_dirs: tuple[str, ...]


class Outline:
    """It is cached like a program, since finding the free names takes the compiler's parser."""

    def __init__(self, source: Source) -> None:
        request = Request(TEXT, source.text, "clop's free names", None, None, None, True, False)
        request = request._replace(defines=source.defines, include_dirs=source.include_dirs)
        names, headers = cache.fetch(request) or _parse(request)
        self.names: Mapping[str, Position] = dict(names)
        """The free names, each with its first use."""
        self._headers = list(headers)
        self._stamps = list(map(stamp, headers))

    def is_stale(self) -> bool:
        """Whether a file that it includes has changed, or another would now be found."""
        return bool(self._headers) and self._stamps != list(map(stamp, self._headers))


@on_large_stack
def _parse(request: Request) -> tuple[_Names, dict[str, bytes]]:
    from gpuopt.frontends.clop.parser import parse

    with record_imports() as headers:
        try:
            text = decode(request.source, TEXT)
            names = tuple(parse(text, TEXT, request.defines, request.include_dirs).free.items())
        except CompileError as error:
            raise quote_sources(error, headers) from None
    cache.store(request, names, Dependencies(headers, set()))
    return names, headers
