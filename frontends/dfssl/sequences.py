"""What can be iterated over."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl import buffers
from gpuopt.frontends.dfssl.arithmetic import binary
from gpuopt.frontends.dfssl.conversions import as_integer, staged, value_of
from gpuopt.frontends.dfssl.loops import Loop
from gpuopt.frontends.dfssl.ranges import Steps, count_of, last_of
from gpuopt.frontends.dfssl.stager import MOST_UNROLLED, Stager, builtin
from gpuopt.frontends.dfssl.values import (
    FALSE,
    ONE,
    ZERO,
    Constant,
    Items,
    Numeric,
    Record,
    Staged,
    Table,
    Text,
    constant,
)
from gpuopt.frontends.dfssl.views import Array, View

Body: TypeAlias = Callable[[Staged], object]

_FEW = 16
"""More constants than this are read from a table in a loop."""


@dataclass(frozen=True)
class Adapter(Staged):
    """What `enumerate`, `zip` or `reversed` gives, or the "rest" after a first element."""

    noun = "an iterator"
    kind: str
    inner: tuple[Staged, ...]


@dataclass(frozen=True)
class Generator(Staged):
    """A comprehension whose items have not been worked out yet."""

    noun = "a generator"
    run: Callable[[Body], None]
    """Stages its loops, with the body in them."""
    unrolled: Callable[[], list[Staged]]
    is_list: bool
    """Then all its items are worked out, however few are needed."""

    def mapped(self, change: Callable[[Staged], Staged]) -> "Generator":
        return replace(
            self,
            run=lambda body: self.run(lambda item: body(change(item))),
            unrolled=lambda: list(map(change, self.unrolled())),
        )


class Series(NamedTuple):
    length: Numeric
    """If it is negative, there are none."""
    element: Callable[[Numeric], Staged]
    bound: int | None = None
    """If its elements can only be had at constant positions, the most that there are."""


@builtin("enumerate")
def _enumerate(s: Stager, iterable: Staged, start: Staged = ZERO) -> Adapter:
    return Adapter("enumerate", (iterable, as_integer(s.b, start, "the start of 'enumerate'")))


@builtin("zip")
def _zip(s: Stager, *iterables: Staged, strict: Staged = FALSE) -> Staged:
    require_no_generator(s, Items(iterables))
    if strict != FALSE:
        counts = [size(s, series(s, iterable)) for iterable in iterables]
        for count in counts[1:]:
            message = "the arguments of 'zip' have the lengths {0} and {1}"
            s.b.check(count.eq(counts[0]), message, counts[0], count)
    return Adapter("zip", iterables) if iterables else Items(())


@builtin("reversed")
def _reversed(s: Stager, sequence: Staged, /) -> Adapter:
    if isinstance(sequence, Adapter | Generator):
        raise s.error(f"{sequence} cannot be reversed")
    return Adapter("reversed", (sequence,))


def size(s: Stager, elements: Series) -> Value:
    return s.b.max(value_of(s.b, elements.length), 0)


def fixed_items(x: Staged) -> tuple[Staged, ...] | None:
    """Those of a value that holds them as they are."""
    match x:
        case Items(items) | Table(items) | Record(values=items, is_tuple=True):
            return items
        case Text(text):
            return tuple(map(Text, text))
    return None


def series(s: Stager, x: Staged) -> Series:
    items = tuple(x.unrolled()) if isinstance(x, Generator) else fixed_items(x)
    if items is not None:
        if len(items) > _FEW and (array := buffers.as_array(items)):
            return Series(constant(len(items)), partial(_item, s, items, array))
        return Series(constant(len(items)), partial(_item, s, items, None), len(items))
    match x:
        case View() | Array():
            return Series(buffers.length_of(s, x), lambda k: buffers.load(s, x, k, "the buffer"))
        case Steps(start, _, step):
            return Series(
                count_of(s.b, x), lambda k: binary(s.b, "+", start, binary(s.b, "*", k, step))
            )
        case Adapter("enumerate", (inner, first)):
            base, start = series(s, inner), as_integer(s.b, first, "the start")
            return base._replace(
                element=lambda k: Items((binary(s.b, "+", start, k), base.element(k)))
            )
        case Adapter("zip", inner):
            return _zipped(s, [series(s, iterable) for iterable in inner])
        case Adapter("reversed", (inner,)):
            base = series(s, inner)
            if isinstance(inner, Steps):
                last = staged(last_of(s.b, inner))
            else:
                last = binary(s.b, "-", base.length, ONE)
            return base._replace(element=lambda k: base.element(binary(s.b, "-", last, k)))
        case Adapter("rest", (inner,)):
            base = series(s, inner)
            return Series(
                binary(s.b, "-", base.length, ONE),
                lambda k: base.element(binary(s.b, "+", k, ONE)),
                base.bound and base.bound - 1,
            )
    raise s.error(f"a program cannot iterate over {x}")


def _item(s: Stager, items: tuple[Staged, ...], array: Array | None, k: Numeric) -> Staged:
    if isinstance(k, Constant):
        return s.usable(items[int(k.number)], f"item {k.number}")
    assert array is not None
    return buffers.load(s, array, k, "the tuple")


def _zipped(s: Stager, parts: list[Series]) -> Series:
    count = reduce(s.b.min, (value_of(s.b, part.length) for part in parts))
    bound = min((part.bound for part in parts if part.bound is not None), default=None)
    return Series(staged(count), lambda k: Items(tuple(part.element(k) for part in parts)), bound)


def require_no_generator(s: Stager, iterable: Staged) -> None:
    """Where other code would have to run between its items."""
    if any(isinstance(part, Generator) for part in iterable.walk()):
        raise s.error("a program cannot loop over a generator here; use a list")


def for_each(s: Stager, iterable: Staged, body: Body, loop: Loop | None = None) -> None:
    if isinstance(iterable, Generator) and loop is None:
        return iterable.run(body)
    require_no_generator(s, iterable)
    count, element, bound = series(s, iterable)
    loop = loop or Loop(s)
    if bound is None:
        return loop.count(count, lambda k: body(element(k)))

    def turn(k: int) -> None:
        s.fork(value_of(s.b, count) > k, lambda: body(element(constant(k))))

    return loop.unroll([partial(turn, k) for k in range(bound)])


def items_of(s: Stager, iterable: Staged) -> list[Staged]:
    """All of them at once."""
    count, element = known_series(s, iterable)
    return [element(constant(k)) for k in range(count)]


def known_series(s: Stager, iterable: Staged) -> tuple[int, Callable[[Numeric], Staged]]:
    """Its length, and what gives each element."""
    count, element, _ = series(s, iterable)
    if not isinstance(count, Constant):
        raise s.error(f"the length of {iterable} must be known here, when the program is compiled")
    if count.number > MOST_UNROLLED:
        raise s.error(f"a tuple or a list cannot have over {MOST_UNROLLED} items; use a Buffer")
    return max(int(count.number), 0), element
