"""The suite for the peak memory of a FuGL loop that builds and drops arrays, strings and closures.

Each case has a process of its own, which loads the program from the cache, so that the compiler's
memory cannot hide the loop's.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from case import OURS
from machine import describe_processor
from report import Row, Table, Verdict
from timing import Invalid, Timing

SLOTS = 16
MOST_GROWTH_MIB = 1.0

# A closure outlives its turn in a slot, and holds an array and a string whose lengths vary. So none
# of the three can be optimised away or kept on the stack.
PROGRAM = """
func make(Int64 turn -> (-> Int64)) {
    let [Int64] numbers = list(turn, turn + turn % 8, abs),
        String text = "turn " ++ toString(turn),
        mutable Int64 calls = 0
    {
        func () { calls = calls + 1  calls + last(numbers) + last(text) }
    }
}

func churn(Int64 turns, Int64 slots -> Int64) {
    let mutable [(-> Int64)] held = list(1, slots, make), mutable Int64 total = 0 {
        for(0, turns - 1, func (Int64 turn) {
            set(held, turn % slots, make(turn))
            total = total + get(held, turn % slots)()
        })
        total
    }
}
"""

SCRIPT = f"""
import re, sys, time
import gpuopt

churn = gpuopt.compile({PROGRAM!r}, "fugl", device="cpu", entry="churn")
start = time.perf_counter()
total = churn(*map(int, sys.argv[1:]))
seconds = time.perf_counter() - start
print(total, seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""

CASES = [
    ("10^4 turns", 10**4, SLOTS),
    ("10^6 turns", 10**6, SLOTS),
    ("10^7 turns", 10**7, SLOTS),
    ("10^6 turns, dropping nothing", 10**6, 10**6),
]
"""The last shows that what the loop builds does take memory."""


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    cases = [case for case in CASES if only in case[0]]
    with tempfile.TemporaryDirectory() as cache:
        rows = [_row(*case, cache) for case in cases]
    yield Table("Peak resident memory of a FuGL loop", describe_processor(), rows)


def _row(name: str, turns: int, slots: int, cache: str) -> Row:
    try:
        _measure(1, 1, cache)  # It fills the cache.
        _, idle = _measure(1, 1, cache)
        seconds, peak = _measure(turns, slots, cache)
    except Invalid as error:
        return Row(name, {}, [], str(error))
    text = f"{peak:.1f} MiB, {peak - idle:+.1f} on one turn"
    verdict = Verdict(peak, None, text)
    if slots < turns:
        met = peak - idle <= MOST_GROWTH_MIB
        verdict = Verdict(peak, met, f"{text} (at most {MOST_GROWTH_MIB:+g})")
    return Row(name, {OURS: Timing(seconds, seconds, 1, None)}, [verdict])


def _measure(turns: int, slots: int, cache: str) -> tuple[float, float]:
    """The seconds of the call, and the peak of the process in MiB."""
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, str(turns), str(slots)],
        env=os.environ | {"GPUOPT_CACHE_DIR": cache},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise Invalid(f"a process ended with status {process.returncode}:\n{process.stderr}")
    total, seconds, peak_kib = process.stdout.split()
    turn = np.arange(turns)
    if int(total) != (1 + turn + turn % 8 + ord("0") + turn % 10).sum():
        raise Invalid(f"the result {total} is wrong")
    return float(seconds), int(peak_kib) / 1024
