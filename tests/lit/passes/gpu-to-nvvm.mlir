// RUN: gpu-opt %s -p 'gpu-to-nvvm{arch=sm_80}' --split-input-file --verify-diagnostics | filecheck %s

// A kernel gains the fault record, takes a flag as a byte, and reaches memory as global.
// CHECK-LABEL: llvmx.arch = "sm_80", llvmx.kernels = ["store"]
// CHECK-LABEL: llvm.func @store(
// CHECK-SAME:    %{{\w+}}: !llvm.ptr, %{{\w+}}: !llvm.ptr<1>, %{{\w+}}: i8)
// CHECK-SAME:    llvmx.threads = array<i32: 64, 1, 1>
// CHECK-NOT:     llvmx.can_fault
// CHECK:         llvm.nvvm.read.ptx.sreg.tid.x
// CHECK:         llvm.store
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi1>, i1) -> (), kernel}> ({
  ^bb0(%m: memref<?xi1>, %flag: i1):
    %t = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
    memref.store %flag, %m[%t] : memref<?xi1>
    "gpu.return"() : () -> ()
  }) {sym_name = "store", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// A shuffle moves 32 bits at a time.
// CHECK-LABEL: llvm.func @warp(
// CHECK-COUNT-2: llvm.nvvm.shfl.sync.down.i32
// CHECK-NOT:     shfl
// CHECK:         llvm.nvvm.vote.ballot.sync
// CHECK:         llvm.nvvm.bar.warp.sync
// CHECK-NOT:     griddepcontrol
// CHECK:         llvm.nvvm.membar.gl
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (f64, i32, i1) -> (), kernel}> ({
  ^bb0(%x: f64, %by: i32, %vote: i1):
    %y = simt.shuffle down %x, %by : f64 -> f64
    %mask = simt.ballot %vote
    simt.sync_warp
    simt.await_previous %vote
    simt.fence
    "gpu.return"() : () -> ()
  }) {sym_name = "warp", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// CHECK-LABEL: llvm.mlir.global
// CHECK-SAME:    addr_space = 3
// CHECK-SAME:    !llvm.array<64 x i32>
// CHECK:         llvm.nvvm.barrier.cta.sync
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i32) -> (), kernel}> ({
  ^bb0(%x: i32):
    %m = memref.alloca() : memref<64xi32, 3 : i32>
    "gpu.barrier"() : () -> ()
    "gpu.return"() : () -> ()
  }) {sym_name = "shared", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// Only the first fault is recorded.
// CHECK:         llvmx.sites = {{.*}}loc("a.hywar":3:5), "negative"
// CHECK:         llvm.func @checked(
// CHECK-SAME:    llvmx.can_fault
// CHECK:         llvm.cmpxchg
// CHECK:         llvm.call @__nv_expf
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1, f32) -> (), kernel}> ({
  ^bb0(%ok: i1, %x: f32):
    check.that %ok, "negative" at loc("a.hywar":3:5)
    %y = math.exp %x : f32
    "gpu.return"() : () -> ()
  }) {sym_name = "checked", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// CHECK-LABEL: func.func @host(
// CHECK-NEXT:    func.return %x
func.func @host(%x: i32) -> i32 {
  func.return %x : i32
}

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (index) -> (), kernel}> ({
  ^bb0(%n: index):
    // expected-error @below {{'place.alloc' cannot be lowered to LLVM for the device}}
    %b = place.alloc %n : !place.buffer<i32>
    "gpu.return"() : () -> ()
  }) {sym_name = "allocates", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// CHECK-LABEL: llvm.func @any_size(
// CHECK-SAME:    llvmx.threads = array<i32>
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (index) -> (), kernel}> ({
  ^bb0(%n: index):
    simt.fence
    "gpu.return"() : () -> ()
  }) {sym_name = "any_size"} : () -> ()
}) : () -> ()
