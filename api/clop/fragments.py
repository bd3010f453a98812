"""A fragment's text, with the programs that it has been compiled to."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpuopt import cache, program
from gpuopt.clop.kinds import Kind, array_of, as_words, is_structured, kind_of, spell
from gpuopt.request import Dependencies, Request
from gpuopt.runtime.aliasing import overlap, same_array
from gpuopt.runtime.conversion import Mismatch, describe
from gpuopt.runtime.devices import chosen_name
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError, InputError
from gpuopt.support.signature import Array, Signature
from gpuopt.support.source import Position

Options: TypeAlias = tuple[str | None, bool, bool]
"""The device, whether to check, and whether to allow fast maths."""

_MOST_FRAGMENTS = 1024


class _Variant(NamedTuple):
    program: program.Program
    rivals: Sequence[tuple[int, int]]
    """The places among the free names of each written array, with each other array."""
    structured: Sequence[int]


class _Sharing(NamedTuple):
    """`other` lies in the memory of the array `written`. Both are places among the free names."""

    other: int
    written: int
    same: bool


class Fragment:
    def __init__(self, source: str) -> None:
        self._source = source.encode(errors="surrogatepass")
        self.names: Mapping[str, Position] = dict(_free_names(self._source))
        """The free names, each with its first use."""
        self._variants: dict[Hashable, _Variant] = {}

    def prepare(
        self, values: Sequence[Any], options: Options
    ) -> tuple[program.Program, Sequence[object]]:
        """The program for these values of the free names, and its arguments."""
        if options[0] is None:
            options = (chosen_name(None), *options[1:])
        kinds = self._kinds(values)
        variant = self._variant(values, kinds, options, ())
        sharing = _find_sharing(values, variant.rivals)
        if not (sharing or variant.structured):
            return variant.program, values
        aliases = {found.other for found in sharing if found.same}
        arguments = [
            as_words(value) if place in variant.structured else value
            for place, value in enumerate(values)
            if place not in aliases
        ]
        return self._variant(values, kinds, options, sharing).program, arguments

    def _kinds(self, values: Sequence[object]) -> list[Kind]:
        kinds: list[Kind] = []
        try:
            for value in values:
                kinds.append(kind_of(value))
        except Mismatch as mismatch:
            raise self._unusable([*self.names][len(kinds)], mismatch) from None
        return kinds

    def _variant(
        self,
        values: Sequence[object],
        kinds: Sequence[Kind],
        options: Options,
        sharing: tuple[_Sharing, ...],
    ) -> _Variant:
        key = (options, sharing, *kinds)
        if (variant := self._variants.get(key)) is None:
            declared = ",".join(f'"{line}"' for line in self._declare(values, kinds, sharing))
            language = f"clop{{variables={declared}}}" if declared else "clop"
            device, checks, fast_math = options
            compiled = program.compile(
                self._source, language, device=device, checks=checks, fast_math=fast_math
            )
            structured = [place for place, kind in enumerate(kinds) if is_structured(kind)]
            variant = _Variant(compiled, _rivals(compiled.signature), structured)
            self._variants[key] = variant
        return variant

    def _declare(
        self, values: Sequence[object], kinds: Sequence[Kind], sharing: Sequence[_Sharing]
    ) -> list[str]:
        names, lines = list(self.names), []
        for name, kind, value in zip(names, kinds, values, strict=True):
            try:
                lines.append(f"{name}: {spell(kind, value)}")
            except Mismatch as mismatch:
                raise self._unusable(name, mismatch) from None
        return lines + [f"{names[a]} {'=' if same else '~'} {names[b]}" for a, b, same in sharing]

    def _unusable(self, name: str, reason: Mismatch) -> CompileError:
        return CompileError(f"a kernel cannot use '{name}': {reason}", self.names[name])


def fragment_of(source: str) -> Fragment:
    if not isinstance(source, str):
        raise InputError(f"a fragment is a string, not {describe(source)}")
    return _fragment_of(source)


_fragment_of = lru_cache(_MOST_FRAGMENTS)(Fragment)


def _rivals(signature: Signature) -> list[tuple[int, int]]:
    parameters = list(enumerate(signature.parameters))
    arrays = [place for place, parameter in parameters if isinstance(parameter.type, Array)]
    written = [place for place, parameter in parameters if parameter.written]
    return [(w, a) for w in written for a in arrays if a > w or a not in written]


def _find_sharing(values: Sequence[Any], rivals: Sequence[tuple[int, int]]) -> tuple[_Sharing, ...]:
    found: tuple[_Sharing, ...] = ()
    for written, other in rivals:
        a, b = values[written], values[other]
        if a is not b and type(a) is type(b) is np.ndarray and a.base is b.base is None:
            continue  # Each has memory of its own.
        if any(known.same and known.other in (written, other) for known in found):
            continue
        if a is b or overlap(a := array_of(a), b := array_of(b)):
            found += (_Sharing(other, written, same_array(a, b)),)
    return found


def _free_names(source: bytes) -> Sequence[tuple[str, Position]]:
    """They are cached like a program, since finding them takes the compiler's parser."""
    request = Request(program.TEXT, source, "clop's free names", None, None, None, True, False)
    names: Sequence[tuple[str, Position]] = (cache.fetch(request) or _parse(request))[0]
    return names


@on_large_stack
def _parse(request: Request) -> tuple[Sequence[tuple[str, Position]], dict[str, bytes]]:
    from gpuopt.frontends.clop.parser import parse
    from gpuopt.support.imports import record_imports
    from gpuopt.support.text import decode

    with record_imports() as imports:
        names = tuple(parse(decode(request.source, request.file), request.file).free.items())
    cache.store(request, names, Dependencies(imports, set()))
    return names, imports
