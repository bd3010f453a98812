// RUN: gpu-opt %s -p 'lower-to-cuda{arch=sm_80}' --split-input-file | filecheck %s

// CHECK-LABEL: gpu.module
// CHECK-SAME:    llvmx.arch = "sm_80", llvmx.kernels = ["reduce"]
// CHECK:         llvm.func @reduce(
// CHECK-LABEL: llvm.func @gpuopt_f_total(
// CHECK-NOT:     {{gpuopt_parallel|gpuopt_plain_loop}}
// CHECK:         llvm.call @gpuopt_launch(
// CHECK-NOT:     llvm.call @gpuopt_launch(
// CHECK:         // -----
func.func @total(%xs: !fa.array<i32>, %k: i32) -> i32 {
  %square = fn.lambda "square" : !fn.closure<(i32) -> i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fn.yield %y : i32
  }
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = fn.apply %square(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
    fa.yield %y : i32
  }
  %r = fa.reduce %ys init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// CHECK-NOT:     gpu.module
// CHECK:         llvm.func @gpuopt_f_scalar(
// CHECK-NOT:     llvm.call
func.func @scalar(%x: i32) -> i32 {
  func.return %x : i32
}
