"""The broken rules that the interpreter notices."""

import pytest

import gpuopt
from gpuopt.dialects import ffi, place
from gpuopt.dialects.types import i8, i32, i64

from .building import array, compiled, text_of


def released(b):
    buffer = b.new(1, 8)
    b.insert(place.ReleaseOp(buffer.ssa))
    return buffer


def stale(b):
    buffer = b.new(1, 8)
    far = place.AcquireOp(buffer.ssa, place.Access.READ, place.Space.DEVICE, i64)
    memory = b.memory(b.emit(far).ssa)
    b.put("x", buffer, 0, 1)
    return memory[0]


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda b, xs: b.get("x", b.null(), 0), "null handle"),
        (lambda b, xs: b.get("x", b.new(3, 4), 1), "touches element 1 of 1"),
        (lambda b, xs: b.follow("h", b.new(2, 16, [8]), 2), "no handle at byte 16"),
        (lambda b, xs: b.follow("h", b.new(2, 16, [8]), 5), "no handle at byte 40"),
        (lambda b, xs: b.get("x", b.new(2, 16, [8]), 25, i8), "handle at byte 25 for a scalar"),
        (lambda b, xs: b.put("x", xs, 0, 1, i32), "only for reading"),
        (lambda b, xs: b.ask(place.CountOp, released(b)), "has been freed"),
        (lambda b, xs: stale(b), "stale"),
        (lambda b, xs: b.emit(ffi.LoadOp(b.index(0).ssa, b.index(2).ssa, i32)), "the address 8"),
    ],
)
def test_broken_rules(misuse, complaint):
    def build(b, xs, n):
        misuse(b, xs)

    source = text_of(build, [("xs", place.records), ("n", i64)], ([array(i32)], []))
    with pytest.raises(gpuopt.RunError, match=f"undefined behaviour.*{complaint}"):
        compiled(source, "interp")([1])
