"""`sum`, `min`, `any` and their kin, as loops."""

from collections.abc import Callable
from functools import partial, reduce

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl import closures, operators, printing, sequences
from gpuopt.frontends.dfssl.conversions import (
    convert,
    staged,
    value_of,
)
from gpuopt.frontends.dfssl.flow import Way
from gpuopt.frontends.dfssl.patterns import loosened, pack, unpack
from gpuopt.frontends.dfssl.sequences import Adapter, Generator
from gpuopt.frontends.dfssl.stager import BUILTINS, Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL, INT, Type, promote
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Constant,
    Items,
    Number,
    Numeric,
    Staged,
    String,
    Text,
    constant,
)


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
    name, other = f"(found {len(s.site)})", constant(not wanted.number)
    if isinstance(iterable, Generator) and iterable.is_list:
        return _fold(s, iterable, other, partial(_connected, s, "|" if wanted.number else "&"))

    def turn(item: Staged) -> None:
        holds = operators.truth(s, item)
        s.fork(holds if wanted.number else ~holds, partial(s.jump, Way.FOUND))

    flow = s.contain(partial(sequences.for_each, s, iterable, turn))
    s.dispatch(flow, {Way.FOUND: lambda: s.set(name, wanted), Way.NEXT: lambda: s.set(name, other)})
    return s.variables.pop(name)


def _connected(s: Stager, symbol: str, so_far: Staged, item: Staged) -> Staged:
    return operators.binary(s, symbol, so_far, staged(operators.truth(s, item), BOOL))


@builtin("join", of=Text)
@builtin("join", of=String)
def _join(s: Stager, separator: Staged, iterable: Staged, /) -> Staged:
    def step(state: Staged, item: Staged) -> Staged:
        if not isinstance(item, Text | String):
            raise s.error(f"'join' takes strings, not {item}")
        return Items((printing.joined(s, *state.parts, item), separator))

    return _fold(s, iterable, Items((Text(""), Text(""))), step).parts[0]


def _extreme(name: str, s: Stager, *given: Staged, key: Staged = NONE) -> Staged:
    """`min` or `max`. Of several that tie, it gives the first."""
    if not given:
        raise s.error(f"'{name}' needs an argument")
    relation, iterable = "lt" if name == "min" else "gt", given[0]
    key = closures.close(key, s.variables)  # It must not see the variables of a generator.

    def ranked(item: Staged) -> Staged:
        return item if key == NONE else Items((s.usable(s.call(key, [item]), "the key"), item))

    better = partial(_better if key == NONE else _better_by_key, s, relation)
    empty = f"'{name}' is given an empty sequence"
    if len(given) > 1:
        best = reduce(better, map(ranked, given))
    elif isinstance(iterable, Generator):
        best = _best_generated(s, iterable.mapped(ranked), better, empty)
    else:
        elements = sequences.series(s, iterable)
        if elements.bound == 0:
            s.fault(empty)
        s.b.check(value_of(s.b, elements.length) > 0, empty)
        first = ranked(elements.element(ZERO))
        # With no key, nothing shows that the first is met again, and the loop starts at 0.
        others = iterable if key == NONE else Adapter("rest", (iterable,))
        best = _fold(s, others, first, lambda so_far, item: better(so_far, ranked(item)))
    return best if key == NONE else best.parts[1]


def _best_generated(
    s: Stager, iterable: Generator, better: Callable[[Staged, Staged], Staged], empty: str
) -> Staged:
    def step(state: Staged, item: Staged) -> Staged:
        has_any, best = state.parts
        chosen = s.choose(operators.truth(s, has_any), lambda: better(best, item), lambda: item)
        return Items((TRUE, s.usable(chosen, "the result")))

    has_any, best = _fold(s, iterable, Items((FALSE, _sample(s, iterable))), step).parts
    if has_any == FALSE:
        s.fault(empty)
    s.b.check(operators.truth(s, has_any), empty)
    return best


def _sample(s: Stager, generator: Generator) -> Staged:
    """A value that is like its items. To find out, it stages them and throws that away."""
    items: list[Staged] = []
    s.arm(partial(generator.run, items.append)).discard()
    pattern = loosened(items[-1], lambda leaf: True) if items else ZERO
    return unpack(pattern, pack(s.b, pattern, None))


def _better(s: Stager, relation: str, best: Staged, item: Staged) -> Staged:
    b = s.b
    if isinstance(best, Number | Constant) and isinstance(item, Number | Constant):
        common = promote(best.type, item.type)
        if common.is_signed and Number in (type(best), type(item)):
            is_kept = all(x.type != INT or _is_held(x, common) for x in (best, item))
            type_ = common if is_kept else INT
            x, y = (value_of(b, convert(b, side, type_)) for side in (best, item))
            return staged(b.min(x, y) if relation == "lt" else b.max(x, y), type_)
    return _either(s, operators.compare(s, relation, item, best), item, best)


def _better_by_key(s: Stager, relation: str, best: Staged, item: Staged) -> Staged:
    """Each is a key and what it is the key of."""
    return _either(s, operators.compare(s, relation, item.parts[0], best.parts[0]), item, best)


def _either(s: Stager, condition: Value, x: Staged, y: Staged) -> Staged:
    return s.usable(s.choose(condition, lambda: x, lambda: y), "the result")


def _is_held(x: Numeric, type_: Type) -> bool:
    return type_.bits == 64 or (isinstance(x, Constant) and type_.holds(x.number))


BUILTINS |= {
    "any": partial(_search, TRUE),
    "all": partial(_search, FALSE),
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
}
