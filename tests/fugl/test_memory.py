"""Memory is freed as the program goes."""

import pytest

from gpuopt.runtime import _native

SIZE = 300_000
"""Enough bytes for a block to come from a pool, which misses only if all that it has are in use."""

CHURN = """
type Node { [Int64] payload, [Node] rest }
func reader([Int64] xs -> (Int64 -> Int64)) { func (Int64 i) { get(xs, i) } }
gpu func shifted(Int64 by) { gpu.threadID + by }

func churn(Int64 turns, Int64 size -> Int64) {
    let mutable [(Int64 -> Int64)] readers = [reader([0]), abs],
        mutable String text = "",
        mutable Node node = Node([], []),
        mutable Int64 total = 0
    {
        for(1, turns, func (Int64 turn) {
            set(readers, turn & 1, reader(gpu(size).shifted(turn)))
            text = list(1, size, func (Int64 i) { 'a' }) ++ toString(turn)
            node = Node([], [Node(list(turn, turn + size, abs), [])])
            total = total + get(readers, turn & 1)(1) + last(text) + first(first(node.rest).payload)
        })
        total
    }
}
"""


@pytest.mark.thorough
@pytest.mark.compiled
def test_the_peak_does_not_grow_with_the_turns(build):
    churn = build(CHURN, entry="churn")

    def blocks_from_the_system(turns):
        for pool in (None, churn.device.handle):
            _native.trim(pool)
        before = _native.counters()["pool_misses"]
        assert churn(turns, SIZE) == sum(2 * t + 1 + ord(str(t)[-1]) for t in range(1, turns + 1))
        return _native.counters()["pool_misses"] - before

    # Longer numbers make a few sizes new. A block kept from each turn would make hundreds.
    assert 0 < blocks_from_the_system(500) < 2 * blocks_from_the_system(10)


@pytest.mark.parametrize("device", ["cpu"])
def test_a_cycle_is_freed_when_the_call_ends(build, cycles):
    knot = build("""func knot(Int n -> Int) {
        let mutable (Int -> Int) f = abs {
            f = func (Int k) { if k == 0 { 1 } else { k * f(k - 1) } }
            f(n)
        }
    }""")
    before = _native.counters()["leaked_buffers"]
    assert knot(5) == 120
    cycles.append(_native.counters()["leaked_buffers"] - before)
    assert cycles[0] > 0
