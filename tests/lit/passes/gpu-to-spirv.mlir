// RUN: gpu-opt %s -p legalize-for-opencl,gpu-to-spirv,gpu-to-spirv --split-input-file | filecheck %s
// RUN: ! gpu-opt %s -p gpu-to-spirv --split-input-file 2> %t && grep 'run legalize-for-opencl' %t

// The original stays. In the translation a memref is a buffer and an offset, and a flag is a byte.
// CHECK-LABEL: gpu.module @kernels attributes {llvmx.arch = "opencl"
// CHECK:         gpu.func
// CHECK:       gpu.module @kernels_spirv attributes {llvmx.arch = "spirv64"}
// CHECK:         llvm.func @k_1(%{{\w+}}: !llvm.ptr<1>, %{{\w+}}: !llvm.ptr<1>, %{{\w+}}: i64, %{{\w+}}: i8)
// CHECK:         llvm.call @_Z12get_local_idj(
// CHECK-NOT:     spirv64
// CHECK:       gpu.module @kernels attributes
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi1>, i1) -> (), kernel}> ({
  ^bb0(%m: memref<?xi1>, %flag: i1):
    %t = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
    memref.store %flag, %m[%t] : memref<?xi1>
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// A local array is named after its kernel. No intrinsic or atomic instruction is used.
// CHECK-LABEL: llvm.mlir.global internal @k_1.gpuopt_shared
// CHECK-NOT:     llvm.call_intrinsic
// CHECK:         llvm.call @_Z7barrierj(
// CHECK:         llvm.load {{.*}}llvmx.volatile
// CHECK:         llvm.call @_Z3minii(
// CHECK:         llvm.call @_Z10atomic_addPU3AS1Vjj(
// CHECK:         llvm.call @_Z3expf(
// CHECK:         llvm.call @_Z14atomic_cmpxchgPU3AS1Vjjj(
// CHECK-NOT:     llvm.call_intrinsic
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi32>, i32, i32, index, f32) -> (), kernel}> ({
  ^bb0(%m: memref<?xi32>, %a: i32, %b: i32, %i: index, %x: f32):
    "gpu.barrier"() : () -> ()
    %least = arith.minsi %a, %b : i32
    %old = par.update add %m[%i], %least : memref<?xi32>, i32 -> i32
    %y = math.exp %x : f32
    %grew = arith.cmpf ogt, %y, %x : f32
    check.guard {
      check.that %grew, "no"
      check.yield
    }
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()
