// RUN: gpu-opt %s -p '' -t llvm-ir | filecheck %s

// LLVM reads no decimal without a point, no `inf`, and no initial value after `external`.

// CHECK: @table = {{.*}} [double 1.000000e-05, double {{0x7FF0000000000000|\+inf}}]
llvm.mlir.global external constant @table(dense<[1.0e-5, 0x7FF0000000000000]> : tensor<2xf64>) {addr_space = 0 : i32} : !llvm.array<2 x f64>

// CHECK: ret <2 x double> <double 1.000000e+20, double 5.000000e-01>
llvm.func @lanes() -> vector<2xf64> {
  %v = llvm.mlir.constant(dense<[1.0e20, 0.5]> : vector<2xf64>) : vector<2xf64>
  llvm.return %v : vector<2xf64>
}
