"""Loops that are cut into blocks run the same iterations wherever their limits lie."""

import math
from functools import cache

import numpy as np
import pytest

import gpuopt

MOST = 2**63 - 1
SPANS = [(3, 2000), (5, 4), (MOST - 100, MOST), (-MOST - 1, 600 - MOST), (MOST, 1000 - MOST)]

LOOP = """
func.func @main(%start: index, %stop: index, %rare: i1) -> index {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %last = scf.for %i = %start to %stop step %c1 iter_args(%old = %c0) -> index {{
    %low = arith.andi %i, %c7 : index
    {}
    scf.yield %new : index
  }}
  return %last : index
}}
"""

BODIES = {
    "search-backwards": (
        """%hit = arith.cmpi eq, %low, %c1 : index
        %new = arith.select %hit, %i, %old : index""",
        "cpu.searched",
        lambda span: max((i for i in span if i % 8 == 1), default=0),
    ),
    "version-checks": (
        """%fits = arith.cmpi ult, %i, %c7 : index
        scf.if %rare { check.that %fits, "too far" }
        %new = arith.addi %old, %low : index""",
        "check.versioned",
        lambda span: sum(i % 8 for i in span),
    ),
    "lockstep": (
        """%narrow = arith.index_cast %low : index to i32
        %x = arith.sitofp %narrow : i32 to f64
        %sine = math.sin %x : f64
        %zero = arith.constant 0.0 : f64
        %is_up = arith.cmpf ogt, %sine, %zero : f64
        %term = arith.select %is_up, %low, %c0 : index
        %new = arith.addi %old, %term : index""",
        "llvmx.lanes",
        lambda span: sum(i % 8 for i in span if math.sin(i % 8) > 0),
    ),
}


@cache
def program(pass_):
    return gpuopt.compile(LOOP.format(BODIES[pass_][0]), "mlir", device="cpu")


@pytest.mark.parametrize("pass_", BODIES)
def test_limits_at_the_ends_of_the_range(pass_):
    _, mark, reference = BODIES[pass_]
    assert mark in program(pass_).ir(after=pass_)
    for span in SPANS:
        assert program(pass_)(*span, False) == reference(range(*span))


def test_a_parallel_loop_of_more_turns_than_an_index_counts_starts():
    text = """func.func @main(%start: index, %stop: index, %step: index, %xs: memref<?xindex>) {
      scf.parallel (%i) = (%start) to (%stop) step (%step) {
        memref.store %i, %xs[%i] : memref<?xindex>
        scf.reduce
      }
      return
    }"""
    with pytest.raises(gpuopt.RunError, match="out of range"):
        gpuopt.compile(text, "mlir", device="cpu")(-5, MOST, 1, np.zeros(3, np.int64))


def test_the_interpreter_reports_a_step_past_the_largest_index():
    text = LOOP.replace("step %c1", "step %c7").format("%new = arith.addi %old, %c1 : index")
    count = gpuopt.compile(text, "mlir", device="interp")
    assert count(MOST - 14, MOST, False) == 2
    with pytest.raises(gpuopt.RunError, match=f"from {MOST - 6} past the largest index"):
        count(MOST - 13, MOST, False)
