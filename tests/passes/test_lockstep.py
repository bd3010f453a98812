"""Iterations that run together give what they would one at a time, and fault where they would."""

import subprocess
from functools import cache

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

LENGTHS = [0, 1, 3, 4, 5, 15, 16, 17, 31, 33, 35, 36, 63, 64, 65, 127, 131, 1000, 40_003]

SOURCE = """
func walk(Int x, Int steps -> Int) {
    if steps >= 100 or x == 1 { steps }
    else { walk(if (x & 1) == 0 { x >> 1 } else { 3 * x + 1 }, steps + 1) }
}
func walks([Int] xs -> [Int]) { map(xs, func (Int x -> Int) { walk(x, 0) }) }
func areLong([Int] xs -> [Bool]) { map(xs, func (Int x -> Bool) { walk(x, 0) > 30 }) }

// The digest depends on the order of the elements.
func digest([Int] xs -> Int) {
    let mutable Int d = 0 {
        for(0, length(xs) - 1, func (Int64 i) { d = d * 31 + walk(get(xs, i), 0) })
        d
    }
}
func inPlace([Int] xs -> [Int]) {
    let mutable [Int] ys = xs {
        for(0, length(ys) - 1, func (Int64 i) { set(ys, i, walk(get(ys, i), 0)) })
        ys
    }
}
func chained([Int] xs -> [Int]) {
    let mutable [Int] ys = xs {
        for(1, length(ys) - 1, func (Int64 i) { set(ys, i, walk(get(ys, i - 1) + 7, 0)) })
        ys
    }
}

// Each element has a loop with its own start and stop, and some have none.
func spans([Int] xs -> [Int]) {
    map(xs, func (Int x -> Int) {
        let mutable Int d = 0 {
            if (x & 8) == 0 { for(x & 3, x & 7, func (Int64 k) { d = d * 31 + toInt(k) + x }) }
            d
        }
    })
}

// What the branch guards would fault in the lanes that do not take it.
func guarded([Int] xs, [Int] table -> [Int]) {
    map(xs, func (Int x -> Int) {
        let Int steps = walk(x, 0) {
            if steps > 0 and steps < 20 { get(table, steps) / steps }
            else { if steps == 100 { get(table, 20) } else { -1 } }
        }
    })
}

func scatter([Int] xs, [Int] places -> [Int]) {
    let mutable [Int] ys = xs {
        gpu(length(xs) - 1).for(func (Int64 i) {
            let Int steps = walk(get(xs, i), 0) { if steps > 9 { set(ys, get(places, i), steps) } }
        })
        ys
    }
}

func root(Int x -> Int) { if x == 1 { 1 } else { root(x * x >> 4) } }
func roots([Int] xs -> [Int]) { map(xs, func (Int x -> Int) { 7 / (root(x) - 1) }) }
"""


@cache
def function(name):
    program = gpuopt.compile(SOURCE, "fugl", device="cpu", entry=name)
    in_lockstep = any("lockstep" in remark.message for remark in program.remarks)
    assert in_lockstep == (name not in ("chained", "roots"))
    return program


def numbers(count):
    return np.random.default_rng(count).integers(1, 200, count, np.int32)


@cache
def walk(x):
    steps = 0
    while steps < 100 and x != 1:
        x, steps = 3 * x + 1 if x % 2 else x // 2, steps + 1
    return steps


def walks(xs):
    return np.array(list(map(walk, xs.tolist())), np.int32)


def digest(values):
    total = 0
    for value in values:
        total = (total * 31 + int(value) + 2**31) % 2**32 - 2**31
    return total


def chained(xs):
    ys = xs[:1].tolist()
    while len(ys) < len(xs):
        ys.append(walk(ys[-1] + 7))
    return ys


REFERENCES = {
    "walks": walks,
    "areLong": lambda xs: walks(xs) > 30,
    "digest": lambda xs: digest(walks(xs)),
    "inPlace": walks,
    "chained": chained,
    "spans": lambda xs: [0 if x & 8 else digest(range(x + x % 4, x + x % 8 + 1)) for x in xs],
}


@pytest.mark.parametrize("name", REFERENCES)
def test_results_at_awkward_lengths(name):
    for xs in map(numbers, LENGTHS):
        np.testing.assert_array_equal(function(name)(xs), REFERENCES[name](xs))


def test_lanes_that_are_off_do_not_fault():
    table = numbers(21) * 1000
    for xs in map(numbers, LENGTHS):
        expected = [
            table[s] // s if 0 < s < 20 else table[20] if s == 100 else -1 for s in walks(xs)
        ]
        assert function("guarded")(xs, table).tolist() == expected
    assert function("guarded")(np.full(100, 1), table[:0]).tolist() == [-1] * 100


@pytest.mark.parametrize("culprit", [0, 5, 31, 32, 64, 66])
@pytest.mark.parametrize(("x", "index"), [(7, 16), (27, 20)])
def test_one_lane_faults_with_its_own_details(culprit, x, index):
    xs = np.full(67, 4)
    xs[culprit] = x
    with pytest.raises(gpuopt.RunError, match=f"index {index} is out of range for length 10"):
        function("guarded")(xs, numbers(10))


def test_only_the_lanes_that_are_on_store():
    for xs in map(numbers, LENGTHS):
        places, expected, stores = np.arange(len(xs))[::-1], xs.copy(), walks(xs) > 9
        expected[places[stores]] = walks(xs)[stores]
        given = np.where(stores, places, -1)
        np.testing.assert_array_equal(function("scatter")(xs, given), expected)


@pytest.mark.thorough
def test_a_fault_is_not_lost_to_a_later_endless_loop(tmp_path, monkeypatch):
    function("roots")
    monkeypatch.setenv("GPUOPT_THREADS", "1")
    (path := tmp_path / "roots.fugl").write_text(SOURCE)
    words = ["gpu-run", path, "--device", "cpu", "--entry", "roots", str([4] + [0] * 99)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert "division by zero" in done.stderr
