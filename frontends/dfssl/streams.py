"""Streams of random bits, and where they start and fork. A program that draws none has none.

This is SplitMix64 (Steele, Lea and Flood, 2014): a counter, and a function that scrambles it. Each
task, and each element of a `map`, starts its counter at a place that its parent has drawn. So no
value depends on what runs where or when.
"""

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.dfssl.flow import STREAM, Variables
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.types import I64
from gpuopt.frontends.dfssl.values import Number, Staged

USERS = ("rand", "set_random_seed")

_STEP = 0x9E3779B97F4A7C15


def top_bits(b: Builder, word: Value, count: int) -> Value:
    return b.shift_right(word, 64 - count, unsigned=True)


def _scrambled(b: Builder, word: Value) -> Value:
    word = (word ^ top_bits(b, word, 34)) * 0xBF58476D1CE4E5B9
    word = (word ^ top_bits(b, word, 37)) * 0x94D049BB133111EB
    return word ^ top_bits(b, word, 33)


def following(b: Builder, counter: Value) -> list[Value]:
    """The next counter, and its 64 random bits."""
    counter += _STEP
    return [counter, _scrambled(b, counter)]


def at(counter: Value) -> Variables:
    """It is never a `Constant`, for each of which a function would be staged again."""
    return {STREAM: Number(I64, counter)}


def counter_of(stream: Staged) -> Value:
    assert isinstance(stream, Number)
    return stream.value


def draw(s: Stager) -> Value:
    counter, bits = following(s.b, counter_of(s.variables[STREAM]))
    s.variables |= at(counter)
    return bits


def seeded(b: Builder, seed: Value) -> Variables:
    return at(_scrambled(b, seed))


def start(s: Stager) -> Variables:
    return seeded(s.b, s.b.constant(0, i64))


def for_task(s: Stager) -> Variables:
    """The stream of a task or a `map`. That of its parent moves on."""
    return at(draw(s)) if STREAM in s.variables else {}


def for_element(s: Stager, forked: Variables, number: Value) -> Variables:
    return forked and seeded(s.b, counter_of(forked[STREAM]) + number.to(i64) * _STEP)
