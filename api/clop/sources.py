"""A fragment's text, and the little that must be known of it before its variables are."""

from collections.abc import Mapping
from typing import NamedTuple

from gpuopt.files import stamp
from gpuopt.outlines import outline
from gpuopt.program import TEXT
from gpuopt.request import Request
from gpuopt.support.source import Position
from gpuopt.support.text import decode


class Source(NamedTuple):
    text: bytes
    defines: tuple[str, ...]
    include_dirs: tuple[str, ...]


class Outline:
    def __init__(self, source: Source) -> None:
        text, defines, folders = source
        request = Request(TEXT, text, "clop's free names", defines=defines, include_dirs=folders)
        names, headers = outline(request, lambda: _free_names(source))
        self.names: Mapping[str, Position] = dict(names)
        """The free names, each with its first use."""
        self._headers = list(headers)
        self._stamps = list(map(stamp, headers))

    def is_stale(self) -> bool:
        """Whether a file that it includes has changed, or another would now be found."""
        return bool(self._headers) and self._stamps != list(map(stamp, self._headers))


def _free_names(source: Source) -> tuple[tuple[str, Position], ...]:
    from gpuopt.frontends.clop.parser import parse

    fragment = parse(decode(source.text, TEXT), TEXT, source.defines, source.include_dirs)
    return tuple(fragment.free.items())
