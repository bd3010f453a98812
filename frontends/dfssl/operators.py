"""Python's operators, on any values."""

import math
import operator
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial, reduce

import numpy as np

from gpuopt.dialects.builder import Value
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import i1
from gpuopt.frontends.dfssl import arithmetic, buffers, printing, ranges, sequences
from gpuopt.frontends.dfssl.conversions import (
    as_index,
    as_integer,
    as_string,
    as_text,
    convert,
    staged,
    value_of,
    verbatim,
)
from gpuopt.frontends.dfssl.stager import MOST_UNROLLED, Stager
from gpuopt.frontends.dfssl.types import BOOL, FLOAT, INT, U64
from gpuopt.frontends.dfssl.values import (
    FALSE,
    NONE,
    ZERO,
    Builtin,
    Cast,
    Constant,
    Items,
    Member,
    Nothing,
    Number,
    Record,
    Staged,
    String,
    Table,
    Text,
    Unordered,
    constant,
)
from gpuopt.frontends.dfssl.views import Array, View

_FOUND = "(found)"
_PLAIN = (Constant, Number, Text, String, Nothing, Cast, Builtin, Items, Member)
"""Two values of different ones of these kinds are never equal, numbers and strings apart."""


def truth(s: Stager, x: Staged) -> Value:
    match x:
        case Number() | Constant():
            return value_of(s.b, convert(s.b, x, BOOL))
        case String():
            return value_of(s.b, x.length).ne(0)
        case ranges.Steps():
            return sequences.size(s, sequences.series(s, x)).ne(0)
        case View() | Array():
            raise s.error("a buffer is neither true nor false; test its len()")
        case Record(is_tuple=False):
            raise s.error(f"a program cannot tell whether {x} is true; compare it with None")
    return s.b.constant(x != NONE and sequences.fixed_items(x) != (), i1)


def binary(s: Stager, symbol: str, x: Staged, y: Staged) -> Staged:
    match symbol, x, y:
        case _, (Number() | Constant()) as left, (Number() | Constant()) as right:
            return arithmetic.binary(s.b, symbol, left, right)
        case ("+", View() as view, (Number() | Constant()) as count) | (
            "+",
            (Number() | Constant()) as count,
            View() as view,
        ):
            return buffers.shifted(s, view, count)
        case "+", Text() | String(), Text() | String():
            return printing.joined(s, x, y)
        case "+", Items(head, is_list), Items(tail, other) if is_list == other:
            return Items(head + tail, is_list)
        case ("*", (Text() | Items()) as row, Constant() as times) | (
            "*",
            Constant() as times,
            (Text() | Items()) as row,
        ) if not times.type.is_float:
            return _repeated(s, row, min(max(int(times.number), 0), MOST_UNROLLED + 1))
    hint = "; write b + (j - k)" * (symbol == "-" and isinstance(x, View))
    raise s.error(f"'{symbol}' does not apply to {x} and {y} in a program{hint}")


def _repeated(s: Stager, row: Text | Items, times: int) -> Staged:
    if len(sequences.fixed_items(row) or ()) * times > MOST_UNROLLED:
        raise s.error(f"this would have over {MOST_UNROLLED} items")
    return (
        Text(row.text * times) if isinstance(row, Text) else Items(row.items * times, row.is_list)
    )


def compare(s: Stager, relation: str, x: Staged, y: Staged) -> Value:
    """One of eq, ne, lt, le, gt and ge."""
    match x, y:
        case (Number() | Constant()) as left, (Number() | Constant()) as right:
            return arithmetic.compare(s.b, relation, left, right)
        case Text(first), Text(second):
            return s.b.constant(getattr(operator, relation)(first, second), i1)
        case (Unordered(), Items()) | (Items(), Unordered()):
            raise s.error(f"a program cannot compare {x} with {y}")
        case Items(head, is_list), Items(tail, other) if is_list == other:
            return _compare_items(s, relation, head, tail)
    if relation not in ("eq", "ne") or not (NONE in (x, y) or _are_plain(x, y)):
        raise s.error(f"a program cannot compare {x} with {y}")
    if isinstance(x, Text | String) and isinstance(y, Text | String):
        same = _same_strings(s, as_string(s.b, x), as_string(s.b, y))
    elif any(isinstance(side, Cast) and side.is_dtype for side in (x, y)):
        same = s.b.constant(_dtype_named(s, x) == _dtype_named(s, y), i1)
    else:
        same = s.b.constant(x == y, i1)
    return same if relation == "eq" else ~same


def _are_plain(*values: Staged) -> bool:
    return all(isinstance(value, _PLAIN) for value in values)


def _dtype_named(s: Stager, x: Staged) -> str | None:
    if isinstance(x, Cast):
        type_ = x.type.strong
        return np.dtype(bool if type_ == BOOL else f"{type_.name[0]}{type_.bits // 8}").str
    if isinstance(x, Text | String):
        name = as_text(s.b, x, "what a dtype is compared with")
        with suppress(TypeError, ValueError, SyntaxError):
            return np.dtype(name).str
    return None


def _compare_items(s: Stager, relation: str, xs: Sequence[Staged], ys: Sequence[Staged]) -> Value:
    result = s.b.constant(getattr(operator, relation)(len(xs), len(ys)), i1)
    for x, y in reversed(list(zip(xs, ys, strict=False))):
        result = s.b.select(compare(s, "eq", x, y), result, compare(s, relation, x, y))
    return result


def _same_strings(s: Stager, x: String, y: String) -> Value:
    b, length = s.b, value_of(s.b, x.length)

    def same_bytes() -> Value:
        first, second = (b.acquire(side.handle.value, Access.READ) for side in (x, y))
        true = b.constant(1, i1)
        return b.accumulate(length, [true], lambda i, same: [same & first[i].eq(second[i])])[0]

    return b.and_then(length.eq(value_of(b, y.length)), same_bytes)


def identical(s: Stager, x: Staged, y: Staged) -> Value:
    are_truths = all(isinstance(v, Number | Constant) and v.type == BOOL for v in (x, y))
    if not (are_truths or NONE in (x, y) or all(isinstance(v, Cast | Member) for v in (x, y))):
        raise s.error(
            "in a program, 'is' compares only with None, or two bools, types or enum members"
        )
    if isinstance(x, Cast) and isinstance(y, Cast):
        return s.b.constant(x == y, i1)
    return compare(s, "eq", x, y)


def contains(s: Stager, container: Staged, x: Staged) -> Value:
    b = s.b
    if isinstance(container, Text):
        if not isinstance(x, Text):
            raise s.error(f"a program can search a str only for a constant str, not for {x}")
        return b.constant(x.text in container.text, i1)
    if isinstance(container, ranges.Steps):
        return ranges.contains(b, container, as_index(b, x, "what is sought in a range"))
    if isinstance(container, sequences.Generator):  # It stops at the first that is equal.
        matches = container.mapped(lambda item: staged(compare(s, "eq", x, item), BOOL))
        return truth(s, s.call(Builtin("any"), [matches]))

    is_hashed = isinstance(container, Table) or (
        isinstance(container, Unordered) and container.is_hashed
    )

    def note(item: Staged) -> None:
        same = _same_key(s, x, item) if is_hashed else compare(s, "eq", x, item)
        s.set(_FOUND, staged(truth(s, s.variables[_FOUND]) | same, BOOL))

    s.set(_FOUND, FALSE)
    sequences.for_each(s, container, note)
    return truth(s, s.variables.pop(_FOUND))


def _same_key(s: Stager, x: Staged, y: Staged) -> Value:
    """Python hashes a number's exact value, so `f32(0.1)` is not the key `0.1`, which it equals."""

    def exact(part: Staged) -> Staged | None:
        if not isinstance(part, Number | Constant) or part.type in (BOOL, U64):
            return None
        return convert(s.b, part, FLOAT if part.type.is_float else INT)

    return compare(s, "eq", x.transformed(exact), y.transformed(exact))


def hashed(key: Staged) -> Hashable:
    """Of a known value. It is the same for those that are one key, such as 1, 1.0 and True."""
    match key:
        case Constant(number=number) if not (isinstance(number, float) and math.isnan(number)):
            return number
        case Items(items) | Record(values=items, is_tuple=True):
            return tuple(map(hashed, items))
    return key


def subscript(s: Stager, x: Staged, key: Staged, title: str) -> Staged:
    if isinstance(x, View | Array):
        return buffers.load(s, x, key, title)
    if x == Builtin("Buffer"):
        return buffers.buffer_of(s, key)
    if isinstance(x, Table):
        tests = [_same_key(s, key, known) for known in x.keys]
        return _one_of(s, tests, x.values, f"{title} has no such key")
    if isinstance(x, ranges.Steps):
        elements = sequences.series(s, x)
        at = buffers.checked_position(s, key, staged(sequences.size(s, elements)), title)
        return elements.element(staged(at))
    if (items := sequences.fixed_items(x)) is None:
        raise s.error(f"a program cannot index {x}")
    position = as_integer(s.b, key, "an index")
    if isinstance(position, Constant) and -len(items) <= position.number < len(items):
        return items[int(position.number)]
    at = buffers.checked_position(s, position, constant(len(items)), title)
    if (array := buffers.as_array(items)) is not None:
        return buffers.load(s, array, position, title)
    return _one_of(s, [at.eq(k) for k in range(len(items))], items, f"{title} has no such item")


def _one_of(s: Stager, tests: Sequence[Value], values: Sequence[Staged], missing: str) -> Staged:
    possible = [pair for pair in zip(tests, values, strict=True) if pair[0].constant != 0]
    if not possible:
        s.fault(verbatim(missing), 0, 1)
    s.b.check(reduce(Value.__or__, tests), verbatim(missing), 0, 1)
    *others, (_, chosen) = possible
    for test, value in others:
        chosen = s.choose(test, partial(_itself, value), partial(_itself, chosen))
    return chosen


def _itself(value: Staged) -> Staged:
    return value


def sliced(s: Stager, x: Staged, start: Staged, stop: Staged, step: Staged) -> Staged:
    if isinstance(x, View):
        if step not in (NONE, constant(1)):
            raise s.error("a slice of a buffer cannot have a step")
        ends = ZERO if start == NONE else start, x.length if stop == NONE else stop
        return buffers.sliced(s, x, *ends)
    if not isinstance(x, Items | Text | Array):
        raise s.error(f"a program cannot slice {x}")
    if step == ZERO:
        raise s.error("the step of a slice cannot be zero")
    part = slice(*(_known_end(s, end) for end in (start, stop, step)))
    if isinstance(x, Array):
        return x.sliced(part)
    return Text(x.text[part]) if isinstance(x, Text) else Items(x.items[part], x.is_list)


def _known_end(s: Stager, end: Staged) -> int | None:
    if end == NONE:
        return None
    if not isinstance(number := as_integer(s.b, end, "the end of a slice"), Constant):
        raise s.error("the ends of this slice must be known when the program is compiled")
    return int(number.number)
