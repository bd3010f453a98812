// RUN: gpu-opt %s -p 'nests-to-groups{threads=128},simplify' --split-input-file | filecheck %s

// The inner loop is the first dimension. A group is 64 wide, and the items past an edge do nothing.
// CHECK-LABEL: func.func @grid(
// CHECK-DAG:     %[[WIDTH:.*]] = arith.constant 64 : index
// CHECK-DAG:     %[[HEIGHT:.*]] = arith.constant 2 : index
// CHECK-DAG:     %[[ACROSS:.*]] = arith.constant 16 : index
// CHECK-DAG:     %[[DOWN:.*]] = arith.constant 4 : index
// CHECK:         par.groups(%[[ACROSS]], %[[DOWN]]) of(%[[WIDTH]], %[[HEIGHT]]) on device {
// CHECK:           %[[X:.*]] = arith.addi
// CHECK:           %[[Y:.*]] = arith.addi
// CHECK-DAG:       arith.cmpi slt, %[[X]], %w
// CHECK-DAG:       arith.cmpi slt, %[[Y]], %h
// CHECK:           scf.if
// CHECK-NEXT:        memref.store %[[Y]], %xs[%[[X]]]
// CHECK-NOT:     par.for
func.func @grid(%xs: memref<?xindex>) {
  %h = arith.constant 7 : index
  %w = arith.constant 1000 : index
  par.for %h on device attributes {check.foresee} {
  ^bb0(%y: index):
    par.for %w {
    ^bb0(%x: index):
      memref.store %y, %xs[%x] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// A narrow range gets tall groups.
// CHECK-LABEL: func.func @narrow(
// CHECK:         %[[HEIGHT:.*]] = arith.constant 32 : index
// CHECK:         par.groups(%{{.*}}) of(%w, %[[HEIGHT]])
func.func @narrow(%xs: memref<?xindex>) {
  %h = arith.constant 1000 : index
  %w = arith.constant 4 : index
  par.for %h on device attributes {check.foresee} {
  ^bb0(%y: index):
    par.for %w {
    ^bb0(%x: index):
      memref.store %y, %xs[%x] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// These stay: one loop alone, a nest on the host, one that is not marked, and a triangle.
// CHECK-LABEL: func.func @refused(
// CHECK-NOT:     par.groups
func.func @refused(%xs: memref<?xindex>, %n: index) {
  par.for %n on device attributes {check.foresee} {
  ^bb0(%i: index):
    memref.store %i, %xs[%i] : memref<?xindex>
    par.yield
  }
  par.for %n on host attributes {check.foresee} {
  ^bb0(%y: index):
    par.for %n {
    ^bb0(%x: index):
      memref.store %y, %xs[%x] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  par.for %n on device {
  ^bb0(%y: index):
    par.for %n {
    ^bb0(%x: index):
      memref.store %y, %xs[%x] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  par.for %n on device attributes {check.foresee} {
  ^bb0(%y: index):
    par.for %y {
    ^bb0(%x: index):
      memref.store %y, %xs[%x] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}
