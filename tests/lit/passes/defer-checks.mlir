// RUN: gpu-opt %s -p defer-checks,defer-checks --split-input-file | filecheck %s

// The check only switches its load off. If any failed, the loop runs again as it was.
// CHECK-LABEL: func.func @gather(
// CHECK:         %[[SO_FAR:[^,]*]], %[[PART:.*]] = scf.for
// CHECK-COUNT-8:   memref.load %xs
// CHECK-NOT:       check.that
// CHECK:         %[[PASSED:[^,]*]], %[[SUM:.*]] = scf.for {{.*}} = %[[SO_FAR]], {{.*}} = %[[PART]])
// CHECK-NOT:       check.that
// CHECK:           %[[INSIDE:.*]] = arith.cmpi ult
// CHECK:           scf.if %[[INSIDE]]
// CHECK-NEXT:        memref.load %xs
// CHECK-NOT:       check.that
// CHECK:         scf.if %[[PASSED]]
// CHECK-NEXT:      scf.yield %[[SUM]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.for
// CHECK:             check.that
// CHECK:           check.cold
// CHECK-NOT:     scf.for
func.func @gather(%columns: memref<?xindex>, %xs: memref<?xi32>, %length: index, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  par.groups(%length) of(%length) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %total = scf.for %j = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i32) : i32 {
      %at = arith.index_cast %j : i32 to index
      %column = memref.load %columns[%at] : memref<?xindex>
      %inside = arith.cmpi ult, %column, %length : index
      check.that %inside, "outside"
      %x = memref.load %xs[%column] : memref<?xi32>
      %next = arith.addi %sum, %x : i32
      scf.yield %next : i32
    }
    memref.store %total, %xs[%item] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// A loop that stores cannot run twice, and one with a 64-bit bound might never come to its fault.
// CHECK-LABEL: func.func @refused(
// CHECK-NOT:     scf.if
func.func @refused(%xs: memref<?xi32>, %length: index, %n: i32, %ok: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %one = arith.constant 1 : index
  par.groups(%length) of(%length) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    scf.for %j = %c0 to %n step %c1 : i32 {
      check.that %ok, "stores"
      memref.store %j, %xs[%item] : memref<?xi32>
    }
    scf.for %k = %item to %length step %one {
      check.that %ok, "long"
      %x = memref.load %xs[%k] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// The version that is likely to fault gains nothing.
// CHECK-LABEL: func.func @cold(
// CHECK-NOT:     scf.if
func.func @cold(%xs: memref<?xi32>, %length: index, %n: i32, %ok: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  par.groups(%length) of(%length) on device attributes {check.foreseen, check.cold} {
  ^bb0(%group: index, %item: index):
    scf.for %j = %c0 to %n step %c1 : i32 {
      check.that %ok, "outside"
      %x = memref.load %xs[%item] : memref<?xi32>
    }
    par.yield
  }
  func.return
}
