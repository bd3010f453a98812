// RUN: gpu-opt %s -p '' -t llvm-ir --split-input-file --verify-diagnostics

// expected-error @below {{'func.func' cannot be exported to LLVM}}
func.func @not_lowered() {
  func.return
}

// -----

llvm.func @half_lowered(%x: i32) -> i32 {
  // expected-error @below {{'arith.addi' cannot be exported to LLVM}}
  %y = arith.addi %x, %x : i32
  llvm.return %y : i32
}

// -----

// expected-error @below {{the type f16 cannot be exported to LLVM}}
llvm.func @half_precision(f16)

// -----

// expected-error @below {{this initial value cannot be exported to LLVM}}
llvm.mlir.global internal constant @text("hi") {addr_space = 0 : i32} : !llvm.array<2 x i8>

// -----

// expected-error @unknown {{LLVM rejects this module}}
llvm.func @unknown_intrinsic() {
  "llvm.call_intrinsic"() <{intrin = "llvm.nothing", fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 0, 0>}> : () -> ()
  llvm.return
}
