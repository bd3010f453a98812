// RUN: gpu-opt %s -p import-scf --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @nest(
// CHECK:         check.that {{.*}} "the step of a loop must be positive, and is {0}"(%step)
// CHECK:         par.for
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      par.for
// CHECK:             memref.store %x, %m[%i, %j]
func.func @nest(%m: memref<?x?xf32>, %x: f32, %from: index, %n: index, %step: index) {
  scf.parallel (%i, %j) = (%from, %from) to (%n, %n) step (%step, %step) {
    memref.store %x, %m[%i, %j] : memref<?x?xf32>
    scf.reduce
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @sum(
// CHECK:         %[[TOTAL:.*]] = par.reduce commutative
// CHECK:         arith.addi %n, %[[TOTAL]]
func.func @sum(%from: index, %n: index) -> index {
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%from) to (%n) step (%c1) init (%n) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %s = arith.addi %a, %b : index
      scf.reduce.return %s : index
    }
  }
  func.return %r : index
}

// -----

// CHECK-LABEL: func.func @not_associative(
// CHECK-NOT:     par.reduce
// CHECK:         scf.for {{.*}} iter_args
// CHECK:         } {par.declared_parallel}
func.func @not_associative(%from: index, %n: index) -> index {
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%from) to (%n) step (%c1) init (%n) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %s = arith.subi %a, %b : index
      scf.reduce.return %s : index
    }
  }
  func.return %r : index
}
