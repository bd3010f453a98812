// RUN: gpu-opt %s -t ptx -o %t.ptx && filecheck %s --check-prefix=PTX --input-file %t.ptx
// RUN: ptxas -arch=sm_90 -Werror %t.ptx -o %t.cubin
// RUN: gpu-opt %s -t opencl-c | filecheck %s --check-prefix=C
// RUN: %if spirv-tools %{ gpu-opt %s -t spirv -o %t.spv && spirv-val %t.spv %}

// PTX-DAG:   .extern .shared .align 32 .b8 gpuopt_dynamic[];
// PTX-DAG:   .const .align 32 .b8 gpuopt_table
// PTX:       .reqntid 16, 4, 1
// PTX-DAG:   ld.global.nc.b32
// PTX-DAG:   ld.const.b32
// PTX:       fma.rn.f32
// PTX:       bar.sync
// PTX:       bar.red.or.pred
// PTX-DAG:   ld.relaxed.gpu.shared.b32
// PTX-DAG:   membar.gl
// PTX-DAG:   atom.relaxed.gpu.global.cas.b32

// C-DAG:     typedef uint __attribute__((may_alias)) any_uint;
// C-DAG:     constant float [[TABLE:table_float_[0-9a-f]+]][4]
// C:         reqd_work_group_size(16, 4, 1)
// C:         global uchar *restrict xs_1_buffer
// C:         local ulong4 *dynamic_memory) {
// C:         [[TABLE]][
// C:         barrier(
// C:         #pragma unroll 2
// C:         (volatile local any_uint *)
// C:         mem_fence(
// C:         atomic_cmpxchg(
func.func @all(%x: !place.buffer<f32>, %n: index, %y: !place.buffer<i32>, %m: index) -> (!place.buffer<i32>, index, index) attributes {fn.signature = #fn.signature<"all", ["x", "y"], (!fa.array<f32>, !fn.written<!fa.array<i32>>) -> (), loc(unknown)>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %xs = place.acquire read %x : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire readwrite %y : !place.buffer<i32> -> memref<?xi32>
  %weights = place.table array<f32: 1.0, 2.5, 4.0, 8.0> : memref<4xf32, 4 : i32>
  par.groups(%m, %n) of(%c16, %c4) {
  ^bb0(%gx: index, %gy: index, %i: index, %j: index):
    %t = par.local %n : memref<?xf32, 3 : i32>
    %v = memref.load %xs[%gy] : memref<?xf32>
    %w = memref.load %weights[%j] : memref<4xf32, 4 : i32>
    %product = arith.mulf %v, %w : f32
    %sum = arith.addf %product, %v : f32
    memref.store %sum, %t[%i] : memref<?xf32, 3 : i32>
    par.barrier
    scf.for %turn = %c0 to %i step %c1 {
      par.barrier
    }
    %bits = place.window %t[%c0] : memref<?xf32, 3 : i32> -> memref<?xi32, 3 : i32>
    scf.for %k = %c0 to %n step %c1 {
      %seen = simt.load %bits[%k] : memref<?xi32, 3 : i32> -> i32
      simt.fence
      %old = simt.compare_swap %ys[%gx], %seen, %seen : memref<?xi32>, i32, i32 -> i32
      simt.store %old, %bits[%i] : i32, memref<?xi32, 3 : i32>
    } {llvmx.unroll = 2 : i64}
    par.yield
  }
  func.return %y, %c0, %m : !place.buffer<i32>, index, index
}
