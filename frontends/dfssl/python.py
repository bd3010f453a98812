"""Python's built-in functions, apart from those that make iterators."""

from collections.abc import Callable
from functools import partial, reduce

from gpuopt.dialects.place import Access
from gpuopt.frontends.dfssl import arithmetic, buffers, operators, sequences
from gpuopt.frontends.dfssl.calls import attribute_of
from gpuopt.frontends.dfssl.conversions import (
    as_integer,
    as_number,
    as_text,
    convert,
    staged,
    value_of,
)
from gpuopt.frontends.dfssl.definitions import Partial, record
from gpuopt.frontends.dfssl.flow import STATUS, Way
from gpuopt.frontends.dfssl.patterns import loosened, pack, unpack
from gpuopt.frontends.dfssl.stager import BUILTINS, Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL, INT, Type, promote
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Cast,
    Constant,
    Items,
    Number,
    Numeric,
    Staged,
    String,
    Table,
    constant,
)
from gpuopt.frontends.dfssl.views import Array, View


@builtin("len")
def _len(s: Stager, x: Staged, /) -> Numeric:
    if isinstance(x, View | Array):
        return buffers.length_of(s, x)
    if isinstance(x, sequences.Steps):
        return staged(sequences.size(s, sequences.series(s, x)))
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
    return Items(table.keys)


@builtin("values", of=Table)
def _values(s: Stager, table: Table) -> Items:
    return Items(table.values)


@builtin("items", of=Table)
def _items(s: Stager, table: Table) -> Items:
    return Items(tuple(map(Items, zip(table.keys, table.values, strict=True))))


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


# ---- Reductions ----


def _fold(s: Stager, iterable: Staged, start: Staged, step: Callable[..., Staged]) -> Staged:
    name = f"(total {len(s.site)})"
    s.set(name, start)

    def turn(item: Staged) -> None:
        s.set(name, step(s.usable(s.variables[name], "the result so far"), item))

    sequences.for_each(s, iterable, turn)
    return s.usable(s.variables.pop(name), "the result")


@builtin("sum")
def _sum(s: Stager, iterable: Staged, /, start: Staged = ZERO) -> Staged:
    return _fold(s, iterable, start, partial(operators.binary, s, "+"))


@builtin("math.prod")
def _product(s: Stager, iterable: Staged, /, *, start: Staged = ONE) -> Staged:
    return _fold(s, iterable, start, partial(operators.binary, s, "*"))


def _search(wanted: Constant, s: Stager, iterable: Staged, /) -> Staged:
    """`any` or `all`. It stops at the first item with that truth."""
    name = f"(found {len(s.site)})"

    def turn(item: Staged) -> None:
        holds = operators.truth(s, item)
        s.fork(holds if wanted.number else ~holds, partial(s.jump, Way.FOUND, {**s.variables}))

    before = set(s.variables)

    def note(result: Staged) -> None:
        s.forget(s.variables.keys() - before)
        s.set(name, result)

    flow = s.contain(partial(sequences.for_each, s, iterable, turn))
    other = constant(not wanted.number)
    s.dispatch(flow, {Way.FOUND: partial(note, wanted), Way.NEXT: partial(note, other)})
    return s.variables.pop(name)


def _extreme(name: str, s: Stager, *given: Staged, key: Staged = NONE) -> Staged:
    """`min` or `max`. Of several that tie, it gives the first."""
    better = partial(_better, s, "lt" if name == "min" else "gt", key)
    if not given:
        raise s.error(f"'{name}' needs an argument")
    if len(given) > 1:
        return reduce(better, given)
    empty = f"'{name}' is given an empty sequence"
    if not isinstance(iterable := given[0], sequences.Generator):
        elements = sequences.series(s, iterable)
        if (count := value_of(s.b, elements.length)).constant is not None and elements.bound == 0:
            s.fault(empty)
        s.b.check(count > 0, empty)
        return _fold(s, iterable, elements.element(ZERO), better)

    def step(state: Staged, item: Staged) -> Staged:
        has_any, best = state.parts
        chosen = s.choose(operators.truth(s, has_any), lambda: better(best, item), lambda: item)
        return Items((TRUE, s.usable(chosen, "the result")))

    has_any, best = _fold(s, iterable, Items((FALSE, _sample(s, iterable))), step).parts
    s.b.check(operators.truth(s, has_any), empty)
    return best


def _sample(s: Stager, generator: sequences.Generator) -> Staged:
    """A value that is like its items. To find out, it stages them and throws that away."""
    items: list[Staged] = []
    s.arm(partial(generator.run, items.append)).discard()
    pattern = loosened(items[-1], lambda leaf: True) if items else ZERO
    return unpack(pattern, pack(s.b, pattern, None))


def _better(s: Stager, relation: str, key: Staged, best: Staged, item: Staged) -> Staged:
    b = s.b
    if key == NONE and isinstance(best, Number | Constant) and isinstance(item, Number | Constant):
        common = promote(best.type, item.type)
        if common.is_signed and Number in (type(best), type(item)):
            is_kept = all(x.type != INT or _is_held(x, common) for x in (best, item))
            type_ = common if is_kept else INT
            x, y = (value_of(b, convert(b, side, type_)) for side in (best, item))
            return staged(b.min(x, y) if relation == "lt" else b.max(x, y), type_)
    old, new = (x if key == NONE else s.call(key, [x]) for x in (best, item))
    chosen = s.choose(operators.compare(s, relation, new, old), lambda: item, lambda: best)
    return s.usable(chosen, "the result")


def _is_held(x: Numeric, type_: Type) -> bool:
    return type_.bits == 64 or (isinstance(x, Constant) and type_.holds(x.number))


BUILTINS |= {
    "any": partial(_search, TRUE),
    "all": partial(_search, FALSE),
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
}
