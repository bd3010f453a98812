"""`lib`, `include` and `LibSym`, which act while the program is staged."""

import math

from gpuopt.frontends.dfssl.conversions import as_text, convert
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import F32, Type
from gpuopt.frontends.dfssl.values import NONE, Cast, Items, Staged, Text, constant
from gpuopt.support import c_headers, c_libraries
from gpuopt.support.imports import find_import

NONE_NAMED = Items(())


def _named_here(s: Stager, kind: str) -> list[str]:
    named = s.program.memo.setdefault((_named_here, kind), [])
    assert isinstance(named, list)
    return named


def candidates(s: Stager, kind: str, before: Staged, outside: Staged) -> list[list[str]]:
    """Where a declaration looks: first at what was named `before` it, if it is not in a program.

    Then comes all that has been named by now, `outside` programs and in this one.
    """
    earlier, later = ([x.text for x in xs.parts if isinstance(x, Text)] for xs in (before, outside))
    return [earlier, [*later, *_named_here(s, kind)]]


@builtin("lib")
def _lib(s: Stager, name: Staged) -> Staged:
    library = c_libraries.find(as_text(s.b, name, "a library"), s.folder, s.position)
    _named_here(s, "lib").append(library)
    return NONE


@builtin("include")
def _include(s: Stager, name: Staged, *, outside: Staged = NONE_NAMED) -> Staged:
    earlier = candidates(s, "include", NONE_NAMED, outside)[-1]
    header = c_headers.find(as_text(s.b, name, "a header"), s.folder, s.position, earlier)
    _named_here(s, "include").append(header)
    return NONE


@builtin("LibSym")
def _symbol(
    s: Stager, name: Staged, type: Staged, *, before: Staged = NONE_NAMED, outside: Staged
) -> Staged:
    text, wanted = as_text(s.b, name, "the name of a symbol"), as_c_type(s, type)
    headers = tuple(map(tuple, candidates(s, "include", before, outside)))
    symbol = s.program.memo.get(key := (_symbol, text, headers))
    if not isinstance(symbol, c_headers.Symbol):
        symbol = s.program.memo[key] = c_headers.read(text, headers, s.position)
        for file in symbol.files:
            find_import([file])
    number = symbol.single if wanted == F32 else symbol.number
    if wanted.is_float:
        fits = math.isinf(number) == math.isinf(symbol.number)
    else:
        fits = wanted.holds(number) and number == int(number)
    if not fits:
        raise s.error(f"'{text}' is {symbol.number}, which does not fit {wanted}")
    return convert(s.b, constant(number), wanted)


def as_c_type(s: Stager, x: Staged, others: str = "") -> Type:
    if not isinstance(x, Cast):
        raise s.error(f"expected a type such as i32{others}, not {x}")
    if x.type != x.type.strong:
        sized = "f32 or f64" if x.type.is_float else "i32 or i64"
        raise s.error(f"Python's {x.type} is not C's; write {sized}")
    return x.type
