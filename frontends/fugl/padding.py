"""Strings inside arrays enter and leave a program padded with zero bytes, as NumPy keeps them."""

from collections.abc import Callable
from functools import reduce

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i8
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.types import CHAR, Type


def _is_text(type_: Type) -> bool:
    return isinstance(type_, types.Array) and type_.element is CHAR


def _has_text(type_: Type) -> bool:
    return any(map(_is_text, types.within(type_)))


def _each_text(
    b: Builder, value: Value, type_: Type, change: Callable[[Builder, Value], Value], depth: int = 0
) -> Value:
    """`value`, with a change to each string that lies in an array."""
    if _is_text(type_) or not _has_text(type_):
        return change(b, value) if depth and _is_text(type_) else value
    if isinstance(type_, types.Array):
        return b.map(lambda x: _each_text(b, x, type_.element, change, depth + 1), value)
    pairs = zip(b.fields(value), types.parts(type_), strict=True)
    return b.record(*(_each_text(b, *pair, change, depth) for pair in pairs))


def unpadded(b: Builder, value: Value, type_: Type) -> Value:
    return _each_text(b, value, type_, _stripped)


def _stripped(b: Builder, text: Value) -> Value:
    def step(length: Value) -> list[Value]:
        is_padding = b.and_then(length > 0, lambda: b.element(text, length - 1).eq(0))
        return [is_padding, length - 1]

    return b.take(b.repeat([b.length(text)], step)[0] + 1, text)


def padded(b: Builder, value: Value, type_: Type) -> Value:
    if _is_text(type_) or not _has_text(type_):
        return value
    width = _longest_text(b, value, type_)

    def pad(b: Builder, text: Value) -> Value:
        def byte(i: Value) -> Value:
            inside = i < b.length(text)
            return b.if_else(inside, lambda: [b.element(text, i)], lambda: [b.constant(0, i8)])[0]

        return b.generate(width, byte)

    return _each_text(b, value, type_, pad)


def _longest_text(b: Builder, value: Value, type_: Type) -> Value:
    if _is_text(type_) or not _has_text(type_):
        return b.length(value) if _is_text(type_) else b.index(0)
    if isinstance(type_, types.Array):
        lengths = b.map(lambda x: _longest_text(b, x, type_.element), value)
        return b.reduce(b.max, lengths, b.index(0))
    pairs = zip(b.fields(value), types.parts(type_), strict=True)
    return reduce(b.max, (_longest_text(b, *pair) for pair in pairs))
