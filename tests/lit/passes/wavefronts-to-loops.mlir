// RUN: gpu-opt %s --split-input-file -p wavefronts-to-loops | filecheck %s

// CHECK-LABEL: func.func @rows(
// CHECK:         scf.for %[[R:.*]] = %{{.*}} to %n
// CHECK-NEXT:      par.for %m on device
// CHECK:             arith.muli %[[R]], %w
func.func @rows(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in device : !place.buffer<i32> -> memref<?xi32>
  par.wavefront horizontal %n, %m on device {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %from = arith.subi %at, %w : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @antidiagonals(
// CHECK:         scf.for %[[SUM:.*]] = %
// CHECK:           %[[RIGHT:.*]] = arith.minsi %[[SUM]],
// CHECK:           %[[TOP:.*]] = arith.subi %[[SUM]], %[[RIGHT]]
// CHECK:           par.for %{{.*}} on host
// CHECK-NEXT:      ^bb0(%[[K:.*]]: index):
// CHECK-NEXT:        arith.addi %[[TOP]], %[[K]]
// CHECK-NEXT:        arith.subi %[[RIGHT]], %[[K]]
func.func @antidiagonals(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %m on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %from = arith.subi %at, %w : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}
