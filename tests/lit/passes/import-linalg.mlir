// RUN: gpu-opt %s -p import-linalg --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @matvec(
// CHECK:         check.that {{.*}} "operand 1 of 'linalg.matvec' has size {0} in dimension 0
// CHECK:         par.for
// CHECK:           %[[OLD:.*]] = memref.load %y[
// CHECK:           %[[SUM:.*]] = par.reduce commutative
// CHECK:             arith.mulf
// CHECK:           %[[NEW:.*]] = arith.addf %[[OLD]], %[[SUM]]
// CHECK-NEXT:      memref.store %[[NEW]], %y[
func.func @matvec(%a: memref<4x?xf32>, %x: memref<?xf32>, %y: memref<4xf32>) {
  linalg.matvec ins(%a, %x : memref<4x?xf32>, memref<?xf32>) outs(%y : memref<4xf32>)
  func.return
}

// -----

// Whatever the iterators say, two iterations here write one element.
// CHECK-LABEL: func.func @overlapping(
// CHECK-NOT:     par.
// CHECK:         scf.for
// CHECK:           scf.for
// CHECK-NOT:     par.
// CHECK:         return
func.func @overlapping(%a: memref<4x4xi32>, %y: memref<7xi32>) {
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
    iterator_types = ["parallel", "parallel"]
  } ins(%a : memref<4x4xi32>) outs(%y : memref<7xi32>) {
  ^bb0(%x: i32, %old: i32):
    %new = arith.addi %x, %old : i32
    linalg.yield %new : i32
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @copy(
// CHECK:         par.for
// CHECK:           memref.load %a
// CHECK-NEXT:      memref.store {{.*}}, %b
func.func @copy(%a: memref<4xf32>, %b: memref<4xf32>) {
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  func.return
}
