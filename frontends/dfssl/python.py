"""Python's built-in functions, apart from those of `sequences` and `reductions`."""

from functools import partial

from gpuopt.dialects.place import Access
from gpuopt.frontends.dfssl import arithmetic, buffers, operators, ranges, sequences
from gpuopt.frontends.dfssl.calls import attribute_of
from gpuopt.frontends.dfssl.conversions import (
    as_integer,
    as_number,
    as_text,
    staged,
    value_of,
)
from gpuopt.frontends.dfssl.definitions import Partial, record
from gpuopt.frontends.dfssl.flow import STATUS, Way
from gpuopt.frontends.dfssl.stager import BUILTINS, Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL
from gpuopt.frontends.dfssl.values import (
    NONE,
    ZERO,
    Cast,
    Items,
    Numeric,
    Staged,
    String,
    Table,
    Unordered,
    constant,
)
from gpuopt.frontends.dfssl.views import Array, View


@builtin("len")
def _len(s: Stager, x: Staged, /) -> Numeric:
    if isinstance(x, View | Array):
        return buffers.length_of(s, x)
    if isinstance(x, ranges.Steps):
        return ranges.length_of(s.b, x)
    if isinstance(x, String):
        b = s.b
        text = b.acquire(x.handle.value, Access.READ)
        count = b.accumulate(
            value_of(b, x.length), [b.index(0)], lambda i, n: [n + b.index(text[i] >= -64)]
        )
        return staged(count[0])  # Bytes below -64 continue a character.
    if (items := sequences.fixed_items(x)) is None:
        raise s.error(f"{x} has no length")
    return constant(len(items))


@builtin("exit")
def _exit(s: Stager, status: Staged = NONE, /) -> Staged:
    code = ZERO if status == NONE else as_integer(s.b, status, "the status")
    s.jump(Way.EXIT, {STATUS: code})


@builtin("type")
def _type(s: Stager, x: Staged, /) -> Cast:
    return Cast(as_number(s.b, x, "the argument of 'type'").type)


@builtin("getattr")
def _getattr(s: Stager, x: Staged, name: Staged, /) -> Staged:
    return attribute_of(s, x, as_text(s.b, name, "the name of an attribute"))


@builtin("functools.partial")
def _partial(s: Stager, function: Staged, /, *arguments: Staged, **named: Staged) -> Partial:
    return Partial(function, arguments, record(named))


@builtin("tuple")
def _tuple(s: Stager, iterable: Staged | None = None, /) -> Items:
    return Items(() if iterable is None else tuple(sequences.items_of(s, iterable)))


@builtin("list")
def _list(s: Stager, iterable: Staged | None = None, /) -> Items:
    return Items(_tuple(s, iterable).items, True)


@builtin("keys", of=Table)
def _keys(s: Stager, table: Table) -> Items:
    return Unordered(table.keys)


@builtin("values", of=Table)
def _values(s: Stager, table: Table) -> Items:
    return Unordered(table.values, is_hashed=False)


@builtin("items", of=Table)
def _items(s: Stager, table: Table) -> Items:
    return Unordered(tuple(map(Items, zip(table.keys, table.values, strict=True))), is_hashed=False)


@builtin("divmod")
def _divmod(s: Stager, x: Staged, y: Staged, /) -> Items:
    return Items(tuple(operators.binary(s, symbol, x, y) for symbol in ("//", "%")))


@builtin("abs", "operator.abs", "numpy.absolute")
def _abs(s: Stager, x: Staged, /) -> Numeric:
    return arithmetic.unary(s.b, "abs", as_number(s.b, x, "the argument of 'abs'"))


def _operator(symbol: str, s: Stager, x: Staged, y: Staged, /) -> Staged:
    return operators.binary(s, symbol, x, y)


def _relation(name: str, s: Stager, x: Staged, y: Staged, /) -> Staged:
    return staged(operators.compare(s, name, x, y), BOOL)


BUILTINS |= {
    "pow": partial(_operator, "**"),
    **{f"operator.{f.__name__}": partial(_operator, k) for k, f in arithmetic.IN_PYTHON.items()},
    **{f"operator.{r}": partial(_relation, r) for r in ("eq", "ne", "lt", "le", "gt", "ge")},
}
