"""A volatile load in a kernel sees what its own iteration has stored."""

import numpy as np
import pytest

pytestmark = pytest.mark.thorough


def test_a_store_does_not_wait_for_the_end_of_its_batch(in_place):
    program = in_place("""par.for %m {
    ^bb0(%i: index):
      scf.for %j = %c0 to %n step %c1 {
        %x = memref.load %from[%j] : memref<?xT>
        %before = simt.load %xs[%i] : memref<?xT> -> T
        %sum = arith.addi %before, %x : T
        memref.store %sum, %xs[%i] : memref<?xT>
      }
      par.yield
    }""")
    xs = np.arange(100, dtype=np.int32)
    np.testing.assert_array_equal(program(xs, 100, 100), xs + xs.sum())


def test_a_team_waits_for_its_stores(in_place):
    program = in_place("""%zero = arith.constant 0 : T
    %one = arith.constant 1 : T
    par.for %m {
    ^bb0(%i: index):
      %start = arith.muli %i, %n : index
      par.for %n {
      ^bb0(%j: index):
        %at = arith.addi %start, %j : index
        memref.store %one, %xs[%at] : memref<?xT>
        par.yield
      }
      %sum = par.reduce commutative %n neutral(%zero : T) -> T {
      ^bb0(%j: index):
        %end = arith.addi %start, %n : index
        %last = arith.subi %end, %c1 : index
        %at = arith.subi %last, %j : index
        %x = simt.load %xs[%at] : memref<?xT> -> T
        par.yield %x : T
      } combine {
      ^bb0(%a: T, %b: T):
        %both = arith.addi %a, %b : T
        par.yield %both : T
      }
      memref.store %sum, %xs[%start] : memref<?xT>
      par.yield
    }""")
    assert program(np.zeros(3 * 512, np.int32), 3, 512)[::512].tolist() == [512] * 3
