// RUN: gpu-opt %s -p import-affine --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @loop(
// CHECK:         %[[STOP:.*]] = arith.minsi %n
// CHECK:         scf.for %i = {{.*}} to %[[STOP]]
// CHECK:           %[[NEXT:.*]] = arith.addi %i
// CHECK-NEXT:      %x = memref.load %a[%[[NEXT]]]
// CHECK:           %[[HALF:.*]] = arith.shrsi %i
// CHECK-NEXT:      memref.store %x, %a[%[[HALF]]]
func.func @loop(%a: memref<?xf32>, %n: index) {
  affine.for %i = 0 to min affine_map<()[n] -> (n, 8)>()[%n] {
    %x = affine.load %a[%i + 1] : memref<?xf32>
    affine.store %x, %a[%i floordiv 2] : memref<?xf32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @parallel(
// CHECK:         par.reduce commutative
// CHECK:         combine
// CHECK:           arith.maxsi
func.func @parallel(%a: memref<8xi32>) -> i32 {
  %r = affine.parallel (%i) = (0) to (8) reduce ("maxs") -> i32 {
    %x = affine.load %a[%i] : memref<8xi32>
    affine.yield %x : i32
  }
  func.return %r : i32
}
