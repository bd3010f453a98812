"""`printf`'s log. Work-items append records to a buffer, and the host prints them after the launch.

A record is the number of its message and then one word for each value. One atomic addition
reserves room for it, so the text of a call stays together, and an item's calls stay in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import ffi, text
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.par import Change
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import bit_width, f64, i8, i32, i64, index, is_float
from gpuopt.frontends.opencl.arithmetic import bits_of
from gpuopt.support.source import Position

CAPACITY = 1 << 21
"""In words."""
_FULL = (
    f"printf's log is full: a launch can print {CAPACITY} values, and each call counts as one more"
)


Strings: TypeAlias = tuple[str, ...]
"""The type of a value that is the number of one of these."""


@dataclass(frozen=True)
class Message:
    position: Position
    format: str
    """For C's `snprintf`."""
    types: tuple[Attribute | Strings, ...]
    """Of the values."""
    longest: int
    """No text of it has more bytes."""

    @property
    def words(self) -> int:
        return 1 + len(self.types)


class Log:
    """That of one launch. It adds nothing to the IR unless something is appended."""

    def __init__(self, b: Builder, before_launch: InsertPoint):
        self.b, self._before_launch = b, before_launch
        self._numbers: dict[Message, int] = {}

    @cached_property
    def _buffers(self) -> tuple[Value, Value]:
        with self.b.at(self._before_launch):
            return self.b.alloc(1, i32, zeroed=True), self.b.alloc(CAPACITY + 1, i64)

    @cached_property
    def _memories(self) -> tuple[Memory, Memory]:
        b, (used, words) = self.b, self._buffers
        with b.at(self._before_launch):
            return b.acquire(used, Access.READWRITE), b.acquire(words, Access.WRITE)

    def append(self, message: Message, values: Sequence[Value]) -> Value:
        """In a work-item. Gives whether there was room."""
        b, (used, words) = self.b, self._memories
        number = self._numbers.setdefault(message, len(self._numbers))
        start = used.update(Change.ADD, 0, message.words).to(index)
        with b.if_(start <= CAPACITY):  # The first record that does not fit still says whose it is.
            words[start] = number
        with b.if_(fits := start + message.words <= CAPACITY):
            for offset, value in enumerate(values, 1):
                words[start + offset] = bits_of(b, value).to(i64)
        with b.else_():
            used.update(Change.REPLACE, 0, CAPACITY + 1)  # So that the count never wraps.
        return fits

    def print(self) -> None:
        """On the host, after the launch. If the log was full, it faults after the last record."""
        if not self._numbers:
            return
        b, (used, buffer) = self.b, self._buffers
        end = b.peek(used, 0).to(index)
        with b.if_(end > 0):
            words = b.acquire(buffer, Access.READ)
            line = b.acquire(b.alloc(max(m.longest for m in self._numbers), i8), Access.WRITE)

            def print_record(start: Value) -> list[Value]:
                branches = [partial(self._format, m, words, start, line) for m in self._numbers]
                count, following = b.switch(words[start], branches)
                b.insert(text.WriteOp(line.ssa, b.index(0).ssa, count.ssa))
                return [following < end, following]

            b.repeat([b.index(0)], print_record)

    def _format(self, message: Message, words: Memory, start: Value, line: Memory) -> list[Value]:
        """Fills `line`. Gives the number of bytes, and the start of the next record."""
        b = self.b
        with b.located(message.position):
            b.check(start + message.words <= CAPACITY, _FULL)
            values = [
                _for_c(b, words[start + offset], type_)
                for offset, type_ in enumerate(message.types, 1)
            ]
            size = b.index(message.longest + 1)
            room = b.emit(ffi.CallOp("malloc", [size.ssa], index))
            b.check(room.ne(0), "out of memory")
            fixed = [room, size, b.emit(ffi.StringOp(message.format))]
            count = b.emit(ffi.CallOp("snprintf", unwrap(fixed + values), i32, len(fixed)))
            with b.for_(0, count) as i:
                line[i] = b.emit(ffi.LoadOp(room.ssa, i.ssa, i8))
            b.insert(ffi.CallOp("free", [room.ssa], None))
            return [count.to(index), start + message.words]


def _for_c(b: Builder, word: Value, type_: Attribute | Strings) -> Value:
    """A value from the log, as a variadic argument."""
    if isinstance(type_, tuple):
        address, *others = (b.emit(ffi.StringOp(string)) for string in type_)
        for number, other in enumerate(others, 1):
            address = b.select(word.eq(number), other, address)
        return address
    if is_float(type_):
        return b.bitcast(word.to(IntegerType(bit_width(type_))), type_).to(f64)
    return word if type_ == i64 else word.to(i32)
