// RUN: gpu-opt %s -p lower-to-opencl | filecheck %s --check-prefixes=CHECK,SPIRV
// RUN: gpu-opt %s -p 'lower-to-opencl{spirv=false}' | filecheck %s
// RUN: gpu-opt %s -p 'lower-to-opencl{doubles=false}' --remarks 2>&1 | filecheck %s --check-prefix=SINGLE

// CHECK:         llvmx.arch = "opencl", llvmx.kernels = ["reduce_spans_1", "reduce_totals_2"]
// SPIRV:         llvmx.arch = "spirv64"
// CHECK-NOT:     spirv64
// CHECK:         llvm.func @gpuopt_f_total(
// CHECK-COUNT-2: llvm.call @gpuopt_launch(

// SINGLE:        remark: runs on the CPU: the device has no 64-bit floats
// SINGLE-NOT:    gpu.module
// SINGLE:        llvm.call @gpuopt_plain_loop(
func.func @total(%xs: !fa.array<f64>, %start: f64) -> f64 {
  %r = fa.reduce %xs init(%start : f64) : (!fa.array<f64>) -> f64 {
  ^bb0(%a: f64, %b: f64):
    %c = arith.addf %a, %b : f64
    fa.yield %c : f64
  }
  func.return %r : f64
}
