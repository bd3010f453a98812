// RUN: gpu-opt %s -p collapse-loops --split-input-file | filecheck %s

// CHECK-LABEL: func.func @rectangle(
// CHECK-NEXT:    %[[ALL:.*]] = arith.muli %m, %n
// CHECK-NEXT:    par.for %[[ALL]] on device
// CHECK-NEXT:    ^bb0(%[[K:.*]]: index):
// CHECK-NEXT:    %[[I:.*]] = arith.divui %[[K]], %n
// CHECK-NEXT:    %[[J:.*]] = arith.remui %[[K]], %n
// CHECK-NEXT:    %row = arith.muli %[[I]], %n
// CHECK-NEXT:    %at = arith.addi %row, %[[J]]
// CHECK-NOT:     par.for
func.func @rectangle(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @triangle(
// CHECK-NEXT:    par.for %m on device
// CHECK:         par.for %i
func.func @triangle(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %i {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK-NEXT:    par.for %m on host
// CHECK:         par.for %n
func.func @on_the_host(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on host {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}
