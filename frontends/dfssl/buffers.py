"""Making buffers and views, and reaching their elements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from xdsl.dialects.builtin import BytesAttr, DenseArrayBase

from gpuopt.dialects import place
from gpuopt.dialects.builder import Memory, Value
from gpuopt.dialects.types import i8
from gpuopt.frontends.dfssl import spans
from gpuopt.frontends.dfssl.conversions import (
    as_index,
    as_integer,
    as_number,
    convert,
    staged,
    value_of,
    verbatim,
)
from gpuopt.frontends.dfssl.stager import Stager, attribute, builtin
from gpuopt.frontends.dfssl.types import BOOL, I32, INT, Type, promote
from gpuopt.frontends.dfssl.values import (
    ONE,
    TRUE,
    ZERO,
    Cast,
    Constant,
    Handle,
    HandleType,
    Items,
    Numeric,
    Staged,
    constant,
)
from gpuopt.frontends.dfssl.views import Array, Span, View


@dataclass(frozen=True)
class BufferOf(Staged):
    """`Buffer[f32]`."""

    element: Type

    def __str__(self) -> str:
        return f"the type Buffer[{self.element}]"


def as_type(s: Stager, x: Staged) -> Type:
    if not isinstance(x, Cast):
        raise s.error(f"expected a type such as f32, not {x}")
    return x.type.strong


@builtin("Buffer.of")
def buffer_of(s: Stager, type: Staged) -> BufferOf:
    return BufferOf(as_type(s, type))


@builtin("Buffer.alloc")
def _alloc(s: Stager, type: Staged, n: Staged) -> View:
    element, length = as_type(s, type), as_integer(s.b, n, "the length of a buffer")
    count = value_of(s.b, length)
    s.b.check(count >= 0, "a buffer cannot have {0} elements", count)
    return _new(s, element, length, zeroed=True)


def _new(s: Stager, element: Type, length: Numeric, *, zeroed: bool = False) -> View:
    buffer = s.b.alloc(value_of(s.b, length), element.ir, zeroed=zeroed)
    return View(Handle(HandleType(element, frozenset([s.position])), buffer), ZERO, length)


@builtin("Buffer")
def _literal(s: Stager, *elements: Staged) -> View:
    numbers = [as_number(s.b, x, "an element of a buffer") for x in elements]
    if not numbers:
        raise s.error("an empty buffer needs a type; use Buffer.alloc(type, 0)")
    element = reduce(promote, (x.type for x in numbers))
    if element == INT and all(I32.holds(x.number) for x in numbers if isinstance(x, Constant)):
        element = I32
    return _filled(s, BufferOf(element.strong), *numbers)


@builtin("__call__", of=BufferOf)
def _filled(s: Stager, kind: BufferOf, *elements: Staged) -> View:
    b = s.b
    numbers = [
        convert(b, as_number(b, x, "an element of a buffer"), kind.element) for x in elements
    ]
    if (array := as_array(numbers)) is not None:
        return copy_of(s, array)
    view = _new(s, kind.element, constant(len(numbers)))
    memory = b.acquire(view.handle.value, place.Access.WRITE)
    for position, number in enumerate(numbers):
        memory[position] = value_of(b, number)
    return view


def as_array(items: Sequence[Staged]) -> Array | None:
    """None unless they are constants of one type."""
    known = [x for x in items if isinstance(x, Constant) and (x.type != INT or INT.holds(x.number))]
    if len(known) < len(items) or len(types := {x.type for x in known}) != 1:
        return None
    element = types.pop()
    return Array(element, b"".join(element.scalar.encode(x.number) for x in known))


def copy_of(s: Stager, array: Array) -> View:
    view = _new(s, array.element.strong, constant(array.count))
    if array.count:
        memory = s.b.acquire(view.handle.value, place.Access.WRITE)
        with s.b.for_(0, array.count) as i:
            memory[i] = _from_table(s, array, i)
    return view


def _from_table(s: Stager, array: Array, position: Value) -> Value:
    element = array.element.strong
    if not array.count:
        return s.b.constant(0, element.ir)
    table = DenseArrayBase(i8 if element == BOOL else element.scalar.ir, BytesAttr(array.content))
    return s.b.memory(s.b.emit(place.TableOp(table)).ssa)[position].to(element.ir)


def as_view(s: Stager, x: Staged, title: str, *, writes: bool) -> View:
    """A constant array is copied, for those that only read it."""
    if isinstance(x, Array) and writes:
        raise s.error(f"{title} is a constant here; to write an array, pass it as an argument")
    if isinstance(x, Array):
        return copy_of(s, x)
    if not isinstance(x, View):
        raise s.error(f"{title} must be a buffer, not {x}")
    return x


@attribute("dtype", of=View)
@attribute("dtype", of=Array)
def _dtype(s: Stager, buffer: View | Array) -> Cast:
    return Cast(buffer.element, is_dtype=True)


@attribute("size", of=View)
@attribute("size", of=Array)
def length_of(s: Stager, buffer: View | Array) -> Numeric:
    return buffer.length if isinstance(buffer, View) else constant(buffer.count)


@attribute("shape", of=View)
@attribute("shape", of=Array)
def _shape(s: Stager, buffer: View | Array) -> Items:
    return Items((length_of(s, buffer),))


def checked_position(s: Stager, position: Staged, length: Numeric, title: str) -> Value:
    at, limit = as_index(s.b, position, "an index"), value_of(s.b, length)
    s.b.check_range(at, limit, verbatim(title))
    return at


def load(s: Stager, buffer: View | Array, position: Staged, title: str) -> Numeric:
    if isinstance(buffer, Array):
        at = checked_position(s, position, constant(buffer.count), title)
        return staged(_from_table(s, buffer, at).to(buffer.element.ir), buffer.element)
    return staged(_access(s, buffer, position, title)[0], buffer.element)


def store(s: Stager, view: View, position: Staged, value: Staged, title: str) -> None:
    number = convert(s.b, as_number(s.b, value, f"an element of {title}"), view.element)
    _access(s, view, position, title, value_of(s.b, number))


def _access(
    s: Stager, view: View, position: Staged, title: str, stored: Value | None = None
) -> list[Value]:
    b, writes = s.b, stored is not None
    offset = checked_position(s, position, view.length, title)
    at = value_of(b, view.start) + offset

    def access(span: Span) -> list[Value]:
        part = value_of(b, span.start), value_of(b, span.length)
        memory = acquire(s, view, part, writes=writes)
        if stored is None:
            return [memory[at]]
        memory[at] = stored
        return []

    if view.spans is None:
        return access(Span(TRUE, staged(at), ONE))
    return spans.in_span(s, view, offset, title, access, writes=writes)


def acquire(s: Stager, view: View, part: tuple[Value, Value], *, writes: bool) -> Memory:
    """The memory of the whole buffer, of which only the part may be touched."""
    if writes:
        s.version.written |= view.handle.type.origins
    access = place.Access.READWRITE if writes else place.Access.READ
    return s.b.acquire(view.handle.value, access, part=part)


def shifted(s: Stager, view: View, count: Staged) -> View:
    """`view + count`."""
    b = s.b
    offset, length = as_index(b, count, "the start of a view"), value_of(b, view.length)
    message = "a view cannot start at element {0} of a buffer of length {1}"
    b.check(b.in_range(offset, length + 1), message, offset, length)
    return _part(s, view, offset, length - offset)


def sliced(s: Stager, view: View, start: Staged, stop: Staged) -> View:
    """As in Python, both ends are clipped to the buffer."""
    b = s.b
    first, last = (as_index(b, end, "the end of a slice") for end in (start, stop))
    b.check((first | last) >= 0, "a slice cannot have the negative end {0}", b.min(first, last))
    last = b.min(last, value_of(b, view.length))
    first = first if first.constant == 0 else b.min(first, last)
    return _part(s, view, first, last - first)


def element_view(s: Stager, view: View, position: Staged, title: str) -> View:
    """`view[position]`, where a task names it."""
    return _part(s, view, checked_position(s, position, view.length, title), s.b.index(1))


def _part(s: Stager, view: View, offset: Value, length: Value) -> View:
    return replace(view, start=staged(value_of(s.b, view.start) + offset), length=staged(length))
