"""Abstraction costs nothing: no call, closure or allocation is left of a lambda."""

import re

import numpy as np
import pytest

import gpuopt

HELPERS = """
type Point { Int x, Int y }
func add(A a, A b -> A) { a + b }
func compose((A -> B) f, (B -> C) g -> (A -> C)) { func (A x -> C) { g(f(x)) } }
func each([A] xs, (A -> Void) f) { for(0, length(xs) - 1, func (Int64 i) { f(get(xs, i)) }) }
func fold([A] xs, B total, (B, A -> B) f -> B) {
    if empty(xs) { total } else { fold(tail(xs), f(total, first(xs)), f) }
}
"""
XS, K = np.arange(100, dtype=np.int32), 3


@pytest.mark.parametrize(
    ("body", "expected", "allocations"),
    [
        ("let mutable t = 0 { each(xs, func (Int x) { t = t + x * k }) t }", XS.sum() * K, 0),
        (
            "let mutable t = 0 { forDown(k, 0, func (Int64 i) { t = t * 9 + get(xs, i) }) t }",
            int("3210", 9),
            0,
        ),
        ("fold(xs, Point(0, k), func (Point p, Int x) { Point(p.x + x, p.y) }).x", XS.sum(), 0),
        ("reduce(map(filter(xs, odd), add(k)), 0, add)", (XS[1::2] + K).sum(), 0),
        ("map(xs, compose(add(k), func (Int x) { x * k }))", (XS + K) * K, 1),
    ],
)
def test_a_lambda_leaves_nothing_behind(body, expected, allocations):
    text = f"{HELPERS} func f([Int] xs, Int k) {{ {body} }}"
    program = gpuopt.compile(text, "fugl", device="cpu", entry="f")
    np.testing.assert_array_equal(program(XS, K), expected)
    ir = program.ir(after="free-buffers")
    assert not re.findall(r"func\.call|\bfn\.(?:lambda|apply|closure)|\brec\.", ir)
    assert ir.count("place.alloc") == allocations


@pytest.mark.parametrize(
    ("body", "is_parallel"),
    [
        ("gpu(length(xs)).twice(xs)", True),
        ("map(xs, add(k))", True),
        ("let mutable t = k { map(xs, func (Int x) { t = t + x t }) }", False),
    ],
)
def test_kernels_and_pure_maps_use_the_threads_of_the_cpu(body, is_parallel):
    kernel = "gpu func twice([Int] xs) { 2 * get(xs, gpu.threadID) }"
    text = f"{HELPERS} {kernel} func f([Int] xs, Int k) {{ {body} }}"
    program = gpuopt.compile(text, "fugl", device="cpu", entry="f")
    assert ("gpuopt_plain_loop" in program.emit("llvm-ir")) == is_parallel
