"""A fragment, with the programs that it has been compiled to."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuopt import program
from gpuopt.clop.kinds import Kind, as_words, is_structured, kind_of, operand_of, spell
from gpuopt.clop.shortcuts import Shortcut
from gpuopt.clop.sources import Outline, Source
from gpuopt.options import Options
from gpuopt.preprocessing import Defines, Folders, definitions, folders
from gpuopt.runtime.aliasing import overlap, same_array
from gpuopt.runtime.conversion import Mismatch, describe
from gpuopt.runtime.function import Function
from gpuopt.runtime.launches.addresses import Seen, addresses_of
from gpuopt.support.errors import CompileError, InputError
from gpuopt.support.launches import addressed, as_given
from gpuopt.support.signature import Array, Signature

_A = TypeVar("_A")
_B = TypeVar("_B")

_MOST_FRAGMENTS = 1024


class _Sharing(NamedTuple):
    """`other` lies in the memory of the array `written`. Both are places among the free names."""

    other: int
    written: int
    same: bool


class _Variant:
    """The program for one set of kinds, if no array lies in a written one."""

    def __init__(self, compiled: program.Program, kinds: Sequence[Kind]) -> None:
        self.program = compiled
        self.when_sharing: dict[tuple[_Sharing, ...], program.Program] = {}
        parameters = list(enumerate(compiled.signature.parameters))
        arrays = [place for place, parameter in parameters if isinstance(parameter.type, Array)]
        self.written = [place for place, parameter in parameters if parameter.written]
        self.structured = [place for place in arrays if is_structured(kinds[place])]
        self._rivals = [
            (w, a) for w in self.written for a in arrays if a > w or a not in self.written
        ]
        function = compiled[compiled.signature.name]
        assert isinstance(function, Function)
        self.compares = bool(addressed(compiled.signature))
        is_plain = not (self.structured or self.compares)
        self.shortcut = Shortcut(function, kinds, self._rivals) if is_plain else None

    def sharing(self, operands: Sequence[Any]) -> tuple[_Sharing, ...]:
        found: tuple[_Sharing, ...] = ()
        for written, other in self._rivals:
            a, b = operands[written], operands[other]
            if a is b or overlap(a, b):
                aliases = _aliases(found)
                if written not in aliases and other not in aliases:
                    found += (_Sharing(other, written, same_array(a, b)),)
        return found


class Fragment:
    """Its methods take the values of the free names, in the order of `outline.names`."""

    def __init__(self, source: Source) -> None:
        self._source, self.outline = source, Outline(source)
        self._variants: dict[Hashable, _Variant] = {}
        self._shortcuts: dict[Hashable, Shortcut | None] = {}
        """For each set of options, that of the variant that was used last."""

    def run(self, values: Sequence[object], options: Options) -> None:
        shortcut = self._shortcuts.get(options.key())
        if shortcut is None or not shortcut.run(values):
            compiled, arguments = self.prepare(values, options)
            compiled(*arguments)

    def prepare(
        self, values: Sequence[object], options: Options
    ) -> tuple[program.Program, Sequence[object]]:
        """The program for these values, and its arguments."""
        arguments: list[Any] = self._each(operand_of, values)
        kinds = list(map(kind_of, arguments))
        variant = self._variant(kinds, options)
        sharing = variant.sharing(arguments)
        seen = list(map(_seen, values, arguments)) if variant.compares else []
        for place in variant.structured:
            arguments[place] = as_words(arguments[place])
        for place in variant.written:
            if not isinstance(values[place], np.ndarray):
                arguments[place] = values[place]  # The runtime refuses it if its operand is a copy.
        compiled = variant.program
        if sharing:
            if sharing not in variant.when_sharing:
                variant.when_sharing[sharing] = self._compile(kinds, options, sharing)
            compiled, aliases = variant.when_sharing[sharing], _aliases(sharing)
            arguments, seen = _without(aliases, arguments), _without(aliases, seen)
        if seen:
            arguments += addresses_of([seen[place] for place in addressed(compiled.signature)])
        return compiled, arguments

    def signature(self, values: Sequence[object], options: Options) -> Signature:
        """It has every free name, even if two of them are one array."""
        kinds = list(map(kind_of, self._each(operand_of, values)))
        return as_given(self._variant(kinds, options).program.signature)

    def _variant(self, kinds: Sequence[Kind], options: Options) -> _Variant:
        key = (resolved := options.key(), *kinds)
        if (variant := self._variants.get(key)) is None:
            variant = self._variants[key] = _Variant(self._compile(kinds, options, ()), kinds)
        self._shortcuts[resolved] = variant.shortcut
        return variant

    def _compile(
        self, kinds: Sequence[Kind], options: Options, sharing: Sequence[_Sharing]
    ) -> program.Program:
        names = list(self.outline.names)
        lines = [f"{n}: {type_}" for n, type_ in zip(names, self._each(spell, kinds), strict=True)]
        lines += (f"{names[a]} {'=' if same else '~'} {names[b]}" for a, b, same in sharing)
        declared = ",".join(f'"{line}"' for line in lines)
        language = f"clop{{variables={declared}}}" if declared else "clop"
        text, defines, include_dirs = self._source
        return program.open_program(
            program.TEXT, text, language, options, None, defines, include_dirs
        )

    def _each(self, function: Callable[[_A], _B], items: Iterable[_A]) -> list[_B]:
        """Maps one item for each free name. A mismatch is an error where that name is used."""
        results: list[_B] = []
        try:
            for item in items:
                results.append(function(item))
        except Mismatch as reason:
            name, position = list(self.outline.names.items())[len(results)]
            hint = "; its attributes need no 'self.'" * (name == "self")
            raise CompileError(f"a kernel cannot use '{name}': {reason}{hint}", position) from None
        return results


def fragment_of(text: str, defines: Defines, include_dirs: Folders) -> Fragment:
    if not isinstance(text, str):
        raise InputError(f"a fragment is a string, not {describe(text)}")
    is_plain = defines is None and include_dirs is None
    key = (text, (), ()) if is_plain else (text, definitions(defines), folders(include_dirs))
    if (fragment := _known(*key)).outline.is_stale():
        _known.cache_clear()
        return _known(*key)
    return fragment


@lru_cache(_MOST_FRAGMENTS)
def _known(text: str, defines: tuple[str, ...], include_dirs: tuple[str, ...]) -> Fragment:
    return Fragment(Source(text.encode(errors="surrogatepass"), defines, include_dirs))


def _seen(value: object, operand: object) -> Seen:
    """A list is made into a new array each time that it is named."""
    return Seen(value if isinstance(value, list | tuple | range) else operand)


def _without(places: Sequence[int], items: Sequence[_A]) -> list[_A]:
    return [item for place, item in enumerate(items) if place not in places]


def _aliases(sharing: Iterable[_Sharing]) -> list[int]:
    return [each.other for each in sharing if each.same]
