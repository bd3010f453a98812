// RUN: gpu-opt %s -p gpu-to-nvvm -t ptx -o %t.ptx && filecheck %s --input-file %t.ptx
// RUN: ptxas -arch=sm_90 -Werror %t.ptx -o %t.cubin

// A sum of f32 falls back on a loop for the terms that the instruction would flush to zero.
// CHECK:     .entry k(
// CHECK:     atom{{.*}}.min.u64
// CHECK:     atom{{.*}}.exch.b32
// CHECK-DAG: atom{{.*}}.add.f32
// CHECK-DAG: atom{{.*}}.cas.b32
// CHECK-DAG: atom{{.*}}.cas.b64
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi64>, i64, memref<?xf32>, f32, index) -> (), kernel}> ({
  ^bb0(%longs: memref<?xi64>, %n: i64, %floats: memref<?xf32>, %x: f32, %i: index):
    %a = par.update umin %longs[%i], %n : memref<?xi64>, i64 -> i64
    %b = par.update replace %floats[%i], %x : memref<?xf32>, f32 -> f32
    %c = par.update add %floats[%i], %b : memref<?xf32>, f32 -> f32
    %d = par.update mul %longs[%i], %a : memref<?xi64>, i64 -> i64
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()
