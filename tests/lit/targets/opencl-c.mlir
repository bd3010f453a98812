// RUN: gpu-opt %s -p legalize-for-opencl -t opencl-c --split-input-file --verify-diagnostics | filecheck %s

// A value that is used once is written in place, but not past a store that may change it.
// CHECK-LABEL: kernel void k_1(
// CHECK-NEXT:      global fault_record *fault,
// CHECK-NEXT:      global uchar *m_1_buffer, ulong m_1_offset,
// CHECK-NEXT:      ulong i_1,
// CHECK-NEXT:      uint a_1) {
// CHECK-NEXT:      global uint *m_1 = (global uint *)(m_1_buffer + m_1_offset);
// CHECK-NEXT:      uint v_1 = m_1[i_1];
// CHECK-NEXT:      m_1[i_1] = (uint)((int)((a_1 + 3) * a_1) >> 3);
// CHECK-NEXT:      m_1[i_1] = a_1 - (v_1 - 3);
// CHECK-NEXT:  }
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi32>, index, i32) -> (), kernel}> ({
  ^bb0(%m: memref<?xi32>, %i: index, %a: i32):
    %0 = arith.constant 3 : i32
    %1 = memref.load %m[%i] : memref<?xi32>
    %2 = arith.addi %a, %0 : i32
    %3 = arith.muli %2, %a : i32
    %4 = arith.shrsi %3, %0 : i32
    memref.store %4, %m[%i] : memref<?xi32>
    %5 = arith.subi %1, %0 : i32
    %6 = arith.subi %a, %5 : i32
    memref.store %6, %m[%i] : memref<?xi32>
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// Variables that trade places are copied first.
// CHECK-LABEL: kernel void k_1(
// CHECK:           for (ulong i_1 = 0; (long)i_1 < (long)n_1; i_1++) {
// CHECK-NEXT:          uint a_2 = a_1;
// CHECK-NEXT:          uint b_2 = b_1;
// CHECK-NEXT:          a_1 = b_2;
// CHECK-NEXT:          b_1 = a_2;
// CHECK-NEXT:      }
// CHECK-NEXT:      m_1[n_1] = a_1;
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi32>, index, i32, i32) -> (), kernel}> ({
  ^bb0(%m: memref<?xi32>, %n: index, %x: i32, %y: i32):
    %0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %2, %3 = scf.for %i = %0 to %n step %1 iter_args(%a = %x, %b = %y) -> (i32, i32) {
      scf.yield %b, %a : i32, i32
    }
    memref.store %2, %m[%n] : memref<?xi32>
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// A fault leaves its guard, so the thread still reaches the barrier. A message stays a comment.
// CHECK-LABEL: kernel void k_1(
// CHECK:           if (!p_1) {
// CHECK-NEXT:          record_fault(fault, 1, n_1, 0); // {0} is bad_ __/_
// CHECK-NEXT:          goto failed_1;
// CHECK:           failed_1:;
// CHECK-NEXT:      barrier(
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1, index) -> (), kernel}> ({
  ^bb0(%p: i1, %n: index):
    check.guard {
      check.that %p, "{0} is bad\n ??/\\" (%n)
      check.yield
    }
    "gpu.barrier"() : () -> ()
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i32) -> (), kernel}> ({
  ^bb0(%x: i32):
    // expected-error @below {{'test.op' cannot be printed as OpenCL C}}
    "test.op"(%x) : (i32) -> ()
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()
