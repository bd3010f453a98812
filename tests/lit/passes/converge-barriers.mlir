// RUN: gpu-opt %s -p converge-barriers --split-input-file | filecheck %s --check-prefixes=CHECK,PLAIN
// RUN: gpu-opt %s -p 'converge-barriers{portable=true},converge-barriers{portable=true}' --split-input-file | filecheck %s --check-prefixes=CHECK,FAULTS

// Harmless ops leave the conditional. The branch with no barrier goes first.
// CHECK-LABEL: func.func @returns_early(
// CHECK:         %[[T:.*]] = par.local
// CHECK:         %[[OUT:.*]] = arith.xori %inside
// CHECK:         scf.if %[[OUT]] {
// CHECK-NEXT:      memref.store %n, %[[T]]
// CHECK:         %next = arith.addi
// CHECK:         %[[V:.*]] = scf.if %inside -> (index) {
// CHECK-NEXT:      memref.load %xs
// CHECK:         par.barrier
// CHECK:         scf.if %inside {
// CHECK-NEXT:      memref.store %[[V]], %xs[%next]
func.func @returns_early(%xs: memref<?xindex>, %n: index) {
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xindex, 3 : i32>
    %inside = arith.cmpi ult, %item, %group : index
    scf.if %inside {
      %v = memref.load %xs[%item] : memref<?xindex>
      %next = arith.addi %item, %n : index
      par.barrier
      memref.store %v, %xs[%next] : memref<?xindex>
    } else {
      memref.store %n, %t[%item] : memref<?xindex, 3 : i32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @uneven_loop(
// CHECK:         scf.while
// CHECK:           %[[MORE:.*]] = par.any %[[GOING:[0-9]+]]
// CHECK-NEXT:      scf.condition(%[[MORE]]) %[[GOING]],
// CHECK:           scf.if
// CHECK-NEXT:        memref.store
// CHECK:           par.barrier
func.func @uneven_loop(%xs: memref<?xindex>, %n: index) {
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    scf.for %i = %item to %n step %n {
      memref.store %i, %xs[%item] : memref<?xindex>
      par.barrier
    }
    par.yield
  }
  func.return
}

// -----

// A uniform loop stays, but runs only if some item would have come to it.
// CHECK-LABEL: func.func @even_loop_for_some(
// CHECK:         %[[SOME:.*]] = par.any %inside
// CHECK-NEXT:    %[[STOP:.*]] = arith.select %[[SOME]], %n, %group
// CHECK-NEXT:    scf.for %i = %group to %[[STOP]]
// CHECK-NEXT:      par.barrier
func.func @even_loop_for_some(%n: index) {
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %inside = arith.cmpi ult, %item, %group : index
    scf.if %inside {
      scf.for %i = %group to %n step %n {
        par.barrier
      }
    }
    par.yield
  }
  func.return
}

// -----

// What the groups write may vary, and what they only read does not.
// CHECK-LABEL: func.func @steered_by_memory(
// CHECK:         scf.for %{{.*}} = %group to %fixed
// CHECK:         scf.while
// CHECK:           par.any
func.func @steered_by_memory(%xs: memref<?xindex>, %n: index) {
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xindex, 3 : i32>
    memref.store %n, %t[%item] : memref<?xindex, 3 : i32>
    %fixed = memref.load %xs[%group] : memref<?xindex>
    scf.for %i = %group to %fixed step %n {
      par.barrier
    }
    %shared = memref.load %t[%group] : memref<?xindex, 3 : i32>
    scf.for %i = %group to %shared step %n {
      par.barrier
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @checked(
// PLAIN-NOT:     scf.if
// FAULTS:        %sound = memref.alloca
// CHECK:         scf.for
// FAULTS:          scf.if
// FAULTS:            %[[PASSED:.*]] = check.guard
// CHECK-NEXT:          check.that
// FAULTS:            memref.store %[[PASSED]], %sound
// PLAIN-NEXT:      memref.store
// CHECK:           par.barrier
// CHECK-NOT:     check.guard
func.func @checked(%xs: memref<?xindex>, %n: index, %ok: i1) {
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    scf.for %i = %group to %n step %n {
      check.that %ok, "wrong"
      memref.store %i, %xs[%item] : memref<?xindex>
      par.barrier
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @even_choice(
// PLAIN:         scf.if %all
// FAULTS-NOT:    scf.if
// CHECK:         par.barrier
func.func @even_choice(%n: index, %all: i1) {
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    scf.if %all {
      par.barrier
    }
    par.yield
  }
  func.return
}
