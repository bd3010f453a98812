// RUN: gpu-opt %s -p hoist-checks --split-input-file | filecheck %s

// A loop that does not run must not fault.
// CHECK-LABEL: func.func @invariant(
// CHECK:         %[[EMPTY:.*]] = arith.cmpi sle, %n, %zero
// CHECK-NEXT:    %[[OK:.*]] = arith.ori %[[EMPTY]], %ok
// CHECK-NEXT:    check.that %[[OK]], "no"(%k) at loc("a.fugl":3:5)
// CHECK-NEXT:    scf.for
// CHECK-NOT:     check.that
func.func @invariant(%m: memref<?xindex>, %n: index, %k: index, %ok: i1) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    check.that %ok, "no"(%k) at loc("a.fugl":3:5)
    memref.store %i, %m[%k] : memref<?xindex>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @in_a_branch(
// CHECK:         scf.if
// CHECK-NEXT:    check.that %ok
func.func @in_a_branch(%n: index, %sometimes: i1, %ok: i1) {
  par.for %n {
  ^bb0(%i: index):
    scf.if %sometimes {
      check.that %ok, "no"
    }
    par.yield
  }
  func.return
}

// -----

// The index that is reported is the first that is out of range, not the counter's last value.
// CHECK-LABEL: func.func @shifted(
// CHECK:         %[[CULPRIT:.*]] = arith.select %{{.*}}, %{{.*}}, %k
// CHECK:         check.that %{{.*}}, "{0} of {1}"(%[[CULPRIT]], %length)
// CHECK-NEXT:    par.for
// CHECK-NOT:     check.that
func.func @shifted(%m: memref<?xindex>, %n: index, %k: index, %length: index) {
  par.for %n {
  ^bb0(%i: index):
    %at = arith.addi %i, %k : index
    %ok = arith.cmpi ult, %at, %length : index
    check.that %ok, "{0} of {1}"(%at, %length)
    memref.store %i, %m[%at] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @uneven(
// CHECK-NEXT:    par.for
// CHECK:         check.that %ok
func.func @uneven(%n: index, %length: index) {
  par.for %n {
  ^bb0(%i: index):
    %at = arith.muli %i, %i : index
    %ok = arith.cmpi ult, %at, %length : index
    check.that %ok, "{0} of {1}"(%at, %length)
    par.yield
  }
  func.return
}

// -----

// Only a loop that may well fault pays for the division.
// CHECK-LABEL: func.func @any_stride(
// CHECK:         scf.if
// CHECK:         arith.divui
// CHECK:         check.that
// CHECK-NEXT:    }
// CHECK-NEXT:    par.for
// CHECK-NOT:     check.that
func.func @any_stride(%m: memref<?xindex>, %n: index, %stride: index, %length: index) {
  par.for %n {
  ^bb0(%i: index):
    %at = arith.muli %i, %stride : index
    %ok = arith.cmpi ult, %at, %length : index
    check.that %ok, "{0} of {1}"(%at, %length)
    memref.store %i, %m[%at] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @growing_limit(
// CHECK-NEXT:    par.for
// CHECK:         check.that %ok
func.func @growing_limit(%n: index, %k: index) {
  par.for %n {
  ^bb0(%i: index):
    %ok = arith.cmpi ult, %k, %i : index
    check.that %ok, "{0} of {1}"(%k, %i)
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @out_of_a_nest(
// CHECK:         scf.if
// CHECK:           check.that
// CHECK:         par.for %n
// CHECK-NOT:     check.that
func.func @out_of_a_nest(%m: memref<?xindex>, %n: index, %width: index, %length: index) {
  par.for %n {
  ^bb0(%i: index):
    par.for %width {
    ^bb1(%j: index):
      %ok = arith.cmpi ult, %j, %length : index
      check.that %ok, "{0} of {1}"(%j, %length)
      memref.store %i, %m[%j] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// What the earlier iterations print must come out before the fault.
// CHECK-LABEL: func.func @prints(
// CHECK:         scf.for
// CHECK:         check.that %ok
func.func @prints(%s: memref<?xi8>, %n: index, %length: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %ok = arith.cmpi ult, %i, %length : index
    check.that %ok, "{0} of {1}"(%i, %length)
    text.write %s[%i, %one] : memref<?xi8>
  }
  func.return
}

// -----

// The corners of the nest decide. A check that guards the limit still comes first.
// CHECK-LABEL: func.func @linear_in_a_nest(
// CHECK:         check.that %{{.*}}, "null"
// CHECK:         scf.if
// CHECK:           scf.for
// CHECK:             scf.for
// CHECK:               check.that %{{.*}}, "{0} of {1}"
// CHECK:         par.for %n
// CHECK-NOT:     check.that
func.func @linear_in_a_nest(%m: memref<?xindex>, %n: index, %width: index, %length: index, %exists: i1) {
  par.for %n {
  ^bb0(%i: index):
    %row = arith.muli %i, %width : index
    par.for %width {
    ^bb1(%j: index):
      check.that %exists, "null"
      %at = arith.addi %row, %j : index
      %ok = arith.cmpi ult, %at, %length : index
      check.that %ok, "{0} of {1}"(%at, %length)
      memref.store %i, %m[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// A loop that takes longer steps has fewer of them.
// CHECK-LABEL: func.func @strided(
// CHECK:         arith.divui %{{.*}}, %step
// CHECK:         check.that
// CHECK-NEXT:    scf.for
// CHECK-NOT:     check.that
func.func @strided(%m: memref<?xindex>, %start: index, %stop: index, %length: index) {
  %step = arith.constant 32 : index
  scf.for %i = %start to %stop step %step {
    %ok = arith.cmpi ult, %i, %length : index
    check.that %ok, "{0} of {1}"(%i, %length)
    memref.store %i, %m[%i] : memref<?xindex>
  }
  func.return
}

// -----

// A column of a tile. The detail moves with the index, so it is known where the first fault is.
// CHECK-LABEL: func.func @remainder(
// CHECK:         arith.remui
// CHECK:         check.that %{{.*}}, "hoisted {0}"
// CHECK-NEXT:    scf.for
// CHECK-NOT:     check.that %{{.*}}, "hoisted {0}"
// CHECK:           check.that %{{.*}}, "skips columns"
// CHECK:           check.that %{{.*}}, "another slope {0}"
func.func @remainder(%first: index, %n: index, %stride: index, %columns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %at = arith.addi %first, %i : index
    %column = arith.remui %at, %stride : index
    %ok = arith.cmpi ult, %column, %columns : index
    check.that %ok, "hoisted {0}"(%i)
    %twice = arith.addi %i, %i : index
    %other = arith.remui %twice, %stride : index
    %fine = arith.cmpi ult, %other, %columns : index
    check.that %fine, "skips columns"
    %inside = arith.cmpi ult, %at, %n : index
    check.that %inside, "another slope {0}"(%twice)
  }
  func.return
}
