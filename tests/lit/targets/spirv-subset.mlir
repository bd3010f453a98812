// RUN: gpu-opt %s -p '' -t spirv --split-input-file --verify-diagnostics

// LLVM's back end would miscompile each of these, or abort.
"gpu.module"() <{sym_name = "kernels"}> ({
  // expected-error @below {{a value of type i33 is not safe to compile to SPIR-V}}
  llvm.func @odd_width(%x: i33) {
    llvm.return
  }
}) {llvmx.arch = "spirv64"} : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  llvm.func @aggregate(%p: i1) {
    // expected-error @below {{is not safe to compile to SPIR-V}}
    %pair = llvm.mlir.undef : !llvm.struct<(i32, i32)>
    llvm.return
  }
}) {llvmx.arch = "spirv64"} : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  llvm.func @intrinsic(%x: f32) {
    // expected-error @below {{'llvm.call_intrinsic' is not safe to compile to SPIR-V}}
    %y = "llvm.call_intrinsic"(%x, %x) <{intrin = "llvm.minimum", fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 2, 0>}> : (f32, f32) -> f32
    llvm.return
  }
}) {llvmx.arch = "spirv64"} : () -> ()

// -----

// expected-error @below {{were lowered for sm_90, but this target needs those of lower-to-opencl}}
"gpu.module"() <{sym_name = "kernels"}> ({
  llvm.func @elsewhere()
}) {llvmx.arch = "sm_90"} : () -> ()

// -----

func.func @not_lowered(%n: index) {
  // expected-error @below {{'par.for' is not lowered: run lower-to-opencl}}
  par.for %n { ^bb0(%i: index): par.yield }
  func.return
}
