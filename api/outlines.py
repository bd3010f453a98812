"""What an embedded language must know of a source before it compiles, such as its names.

Finding that out takes the compiler's parser, so it is cached like a program.
"""

from collections.abc import Callable
from typing import TypeVar

from gpuopt import cache
from gpuopt.request import Dependencies, Request
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import record_imports
from gpuopt.support.quoting import quote_sources

_T = TypeVar("_T")


def outline(request: Request, find: Callable[[], _T]) -> tuple[_T, dict[str, bytes]]:
    """What `find` gives, and the files that it imports. The request's language names `find`."""
    return cache.fetch(request) or _find_and_keep(request, find)


@on_large_stack
def _find_and_keep(request: Request, find: Callable[[], _T]) -> tuple[_T, dict[str, bytes]]:
    with record_imports() as imports:
        try:
            found = find()
        except CompileError as error:
            raise quote_sources(error, imports) from None
    cache.store(request, found, Dependencies(imports, set()))
    return found, imports
