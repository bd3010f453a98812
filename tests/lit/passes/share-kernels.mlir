// RUN: gpu-opt %s -p par-to-kernels,share-kernels | filecheck %s

// CHECK-LABEL: func.func @fill(
// CHECK:         gpu.launch_func {{.*}}@map_
// CHECK-COUNT-2: gpu.launch_func {{.*}}@map blocks
// CHECK-COUNT-2: gpu.func
// CHECK-NOT:     gpu.func
func.func @fill(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  par.for %n on device {
  ^bb0(%i: index):
    memref.store %two, %xs[%i] : memref<?xi32>
    par.yield
  } loc("a":1:1)
  par.for %n on device {
  ^bb0(%i: index):
    memref.store %one, %xs[%i] : memref<?xi32>
    par.yield
  } loc("a":1:1)
  par.for %n on device {
  ^bb0(%i: index):
    memref.store %one, %ys[%i] : memref<?xi32>
    par.yield
  } loc("a":1:1)
  func.return
}
