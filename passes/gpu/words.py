"""Scalars of any type as bits in 64-bit words, for passing them between work-groups."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import bit_width, i1, i64


def to_word(b: Builder, value: Value) -> Value:
    return b.bitcast(value, IntegerType(bit_width(value.type))).to(i64)


def from_word(b: Builder, word: Value, type_: Attribute) -> Value:
    """The scalar in the low bits of a word."""
    bits = (word & 1).ne(0) if type_ == i1 else word.to(IntegerType(bit_width(type_)))
    return b.bitcast(bits, type_)


def store_words(b: Builder, words: Memory, start: Value, values: Sequence[Value]) -> None:
    for field, value in enumerate(values):
        words[start + field] = to_word(b, value)


class _Piece(NamedTuple):
    field: int
    low: int
    width: int
    word: int
    shift: int


class Packing:
    """A layout of fields of given widths in as few words as leave `reserved` low bits in each."""

    def __init__(self, widths: Sequence[int], reserved: int):
        self.fields = len(widths)
        self.pieces: list[_Piece] = []
        word, shift = 0, reserved
        for field, width in enumerate(widths):
            low = 0
            while low < width:
                if shift == 64:
                    word, shift = word + 1, reserved
                taken = min(width - low, 64 - shift)
                self.pieces.append(_Piece(field, low, taken, word, shift))
                low, shift = low + taken, shift + taken
        self.words = word + 1

    def pack(self, b: Builder, values: Sequence[Value]) -> list[Value]:
        fields = [to_word(b, value) for value in values]
        words = [b.constant(0, i64)] * self.words
        for field, low, width, word, shift in self.pieces:
            words[word] |= ((fields[field] >> low) & ((1 << width) - 1)) << shift
        return words

    def unpack(self, b: Builder, words: Sequence[Value], types: Sequence[Attribute]) -> list[Value]:
        fields = [b.constant(0, i64)] * self.fields
        for field, low, width, word, shift in self.pieces:
            fields[field] |= ((words[word] >> shift) & ((1 << width) - 1)) << low
        return [from_word(b, *pair) for pair in zip(fields, types, strict=True)]
