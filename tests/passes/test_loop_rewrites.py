"""Loops that are batched, split or searched give what they would one iteration at a time."""

from functools import cache, reduce

import numpy as np
import pytest

import gpuopt

pytestmark = [pytest.mark.compiled, pytest.mark.usefixtures("nothing_outlives_a_test")]

LENGTHS = [0, 1, 3, 4, 15, 16, 17, 31, 32, 33, 64, 100, 255, 256, 257, 700]

SOURCE = """
// The digest depends on the order of the elements.
func mix(Int64 digest, A x -> Int64) { digest * 31 + toInt64(x) }

gpu func walk([A] xs, Int64 start, Int64 count -> Int64) {
    let mutable Int64 d = 0, Int64 own = start + gpu.threadID {
        for(start, start + count - 1, func (Int64 i) { d = mix(d, get(xs, i)) })
        forDown(own + count - 1, own, func (Int64 i) { d = mix(d, get(xs, i)) })
        for(0, count - 1, func (Int64 i) { d = mix(mix(d, get(xs, own + i)), get(xs, 2 * i)) })
        d
    }
}
func walkInts([Int] xs, Int64 start, Int64 count) { gpu(5).walk(xs, start, count) }
func walkChars([Int] xs, Int64 start, Int64 count) { gpu(5).walk(map(xs, toChar), start, count) }
func walkDoubles([Double] xs, Int64 start, Int64 count) { gpu(5).walk(xs, start, count) }

func scatter([Int] places, Int64 width -> [Int]) {
    let mutable [Int] rows = list(1, 3 * width, func (Int64 i -> Int) { -1 }) {
        gpu(2).for(func (Int64 row) {
            for(0, length(places) - 1, func (Int64 i) {
                set(rows, row * width + get(places, i), toInt(i + row))
            })
        })
        rows
    }
}

func lastMatch([Int] xs, Int key -> Int64) {
    let mutable Int64 at = -1, mutable Double half = 0 {
        for(0, length(xs) - 1, func (Int64 i) {
            if get(xs, i) == key { at = 1000 * i  half = i * 0.5 }
        })
        at + toInt64(half)
    }
}
"""


@cache
def function(name, device):
    return gpuopt.compile(SOURCE, "fugl", device=device, entry=name)


def digest(values):
    total = 0
    for value in values:
        total = (total * 31 + int(value)) % 2**64
    return total


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["walkInts", "walkChars", "walkDoubles"])
def test_loads_keep_their_order_at_any_alignment(device, name):
    xs = np.random.default_rng(0).integers(256, size=1500)
    for count in LENGTHS:
        for start in (0, 1, 4, 16):
            expected = [
                digest(
                    [
                        *xs[start : start + count],
                        *xs[own : own + count][::-1],
                        *np.ravel([xs[own : own + count], xs[: 2 * count : 2]], order="F"),
                    ]
                )
                for own in range(start, start + 5)
            ]
            assert function(name, device)(xs, start, count).view("u8").tolist() == expected


def test_the_last_store_to_a_place_stays(device):
    for count in LENGTHS:
        places = np.random.default_rng(count).integers(20, size=count)
        expected = np.full((3, 20), -1)
        for i, place in enumerate(places):
            expected[:, place] = i + np.arange(3)
        assert function("scatter", device)(places, 20).tolist() == expected.ravel().tolist()


@pytest.mark.parametrize("culprit", [0, 7, 31, 39])
def test_a_postponed_check_still_faults(device, culprit):
    places = np.zeros(40, np.int32)
    places[culprit] = 2**30
    with pytest.raises(gpuopt.RunError, match=r"index 10737418\d\d is out of range for length 60"):
        function("scatter", device)(places, 20)


def test_the_last_match_is_found_in_any_block():
    for count in LENGTHS:
        for matches in ([], [0], [0, count // 2], [count - 1], [0, max(count - 257, 0)]):
            xs = np.zeros(count, np.int32)
            xs[matches * (count > 0)] = 7
            last = max(np.flatnonzero(xs), default=None)
            expected = -1 if last is None else 1000 * last + last // 2
            assert function("lastMatch", "cpu")(xs, 7) == expected


@pytest.mark.parametrize(
    ("name", "pipeline", "mark"),
    [
        ("walkInts", "batch-accesses", "simd.copy 4"),
        ("scatter", "batch-accesses", "memref<16xi1>"),
        ("lastMatch", "search-backwards", "cpu.searched"),
    ],
)
def test_these_programs_are_rewritten(name, pipeline, mark):
    assert mark in function(name, "opencl").ir(after=pipeline)


FOLDS = {
    "s + x * x": (True, lambda s, x: s + x * x),
    "(s - x) + 3": (True, lambda s, x: s - x + 3),
    "if x > 50 { s + 1 } else { s - x }": (True, lambda s, x: s + 1 if x > 50 else s - x),
    "max(s, 1000 / (x + 1))": (True, lambda s, x: max(s, 1000 // (x + 1))),
    "x - s": (False, lambda s, x: x - s),
    "(s + s) + x": (False, lambda s, x: 2 * s + x),
    "(s + x) ^ 5": (False, lambda s, x: (s + x) ^ 5),
    "if s > 500 { s - x } else { s + x }": (False, lambda s, x: s - x if s > 500 else s + x),
    "if x == 7 { 0 } else { s + x }": (False, lambda s, x: 0 if x == 7 else s + x),
}


@pytest.mark.parametrize("step", FOLDS)
def test_only_folds_that_add_a_term_are_split(step):
    is_parallel, reference = FOLDS[step]
    text = f"func f([Int] xs) {{ reduce(xs, 9, func (Int64 s, Int x -> Int64) {{ {step} }}) }}"
    program = gpuopt.compile(text, "fugl", device="cpu")
    xs = np.random.default_rng(0).integers(100, size=40_000).tolist()
    assert program(xs) % 2**64 == reduce(reference, xs, 9) % 2**64
    assert is_parallel != any("in sequence" in remark.message for remark in program.remarks)
