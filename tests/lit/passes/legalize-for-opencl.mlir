// RUN: gpu-opt %s -p 'legalize-for-opencl{local_bytes=1024 doubles=false atomics64=false}' --split-input-file --verify-diagnostics | filecheck %s

// A NaN must win, and a conversion must meet only what fits.
// CHECK-LABEL: gpu.module
// CHECK-SAME:    llvmx.arch = "opencl", llvmx.kernels = ["gr_e_1"]
// CHECK-NOT:     llvmx.can_fault
// CHECK-NOT:     arith.minimumf
// CHECK:         arith.cmpf une, %x, %x
// CHECK:         arith.cmpf oge, %x
// CHECK:         %[[FITTING:.*]] = arith.select {{.*}}, %x, {{.*}} : f32
// CHECK-NEXT:    arith.fptosi %[[FITTING]]
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (f32, f32, memref<?xf32>, memref<?xi32>, index) -> (), kernel}> ({
  ^bb0(%x: f32, %y: f32, %a: memref<?xf32>, %b: memref<?xi32>, %i: index):
    %least = arith.minimumf %x, %y : f32
    memref.store %least, %a[%i] : memref<?xf32>
    %whole = arith.fptosi %x : f32 to i32
    memref.store %whole, %b[%i] : memref<?xi32>
    "gpu.return"() : () -> ()
  }) {sym_name = "größe", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

// CHECK-LABEL: llvmx.sites = {{.*}}loc("a.hywar":3:5), "no"
// CHECK:         llvmx.can_fault
// CHECK:         %anchor = memref.alloca() : memref<1xi32, 3 : i32>
// CHECK:         gpu.barrier
// CHECK-NEXT:    simt.load %anchor
// CHECK:         arith.cmpi ult, {{.*}} : i32
// CHECK-NEXT:    check.that {{.*}} {llvmx.site = 1 : i32}
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1, i1) -> (), kernel}> ({
  ^bb0(%p: i1, %q: i1):
    "gpu.barrier"() : () -> ()
    check.guard {
      %less = arith.cmpi ult, %p, %q : i1
      check.that %less, "no" at loc("a.hywar":3:5)
      check.yield
    }
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (f32) -> (), kernel}> ({
  ^bb0(%x: f32):
    // expected-error @below {{the device has no 64-bit floats}}
    %y = arith.extf %x : f32 to f64
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi64>, i64, index) -> (), kernel}> ({
  ^bb0(%m: memref<?xi64>, %x: i64, %i: index):
    // expected-error @below {{the device has no 64-bit atomics}}
    %y = par.update add %m[%i], %x : memref<?xi64>, i64 -> i64
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1) -> (), kernel}> ({
  ^bb0(%p: i1):
    // expected-error @below {{OpenCL has no 'simt.ballot'}}
    %votes = simt.ballot %p
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  // expected-error @below {{needs 1028 bytes of local memory, but the device has 1024}}
  "gpu.func"() <{function_type = (i1) -> (), kernel}> ({
  ^bb0(%p: i1):
    %tile = memref.alloca() : memref<257xi32, 3 : i32>
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  // expected-error @below {{needs 512 threads in a work-group, but the device has 256}}
  "gpu.func"() <{function_type = (i1) -> (), kernel}> ({
  ^bb0(%p: i1):
    %none = arith.constant 0 : i32
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 512, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  // expected-error @below {{'f' is recursive, which OpenCL does not allow}}
  func.func private @f() {
    func.call @f() : () -> ()
    func.return
  }
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1) -> (), kernel}> ({
  ^bb0(%p: i1):
    // expected-error @below {{a fault here would skip a barrier}}
    check.that %p, "no"
    "gpu.barrier"() : () -> ()
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i1) -> (), kernel}> ({
  ^bb0(%p: i1):
    %a = memref.alloca() : memref<4xi32>
    // expected-error @below {{a thread's own memory can only be loaded and stored}}
    %b = arith.select %p, %a, %a : memref<4xi32>
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (f32) -> (), kernel}> ({
  ^bb0(%x: f32):
    // expected-error @below {{values of type f16 cannot be lowered to OpenCL}}
    %y = arith.truncf %x : f32 to f16
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi8>, index, i8) -> (), kernel}> ({
  ^bb0(%m: memref<?xi8>, %i: index, %x: i8):
    // expected-error @below {{the device has atomics only of 32 and 64 bits}}
    %old = simt.compare_swap %m[%i], %x, %x : memref<?xi8>, i8, i8 -> i8
    "gpu.return"() : () -> ()
  }) {sym_name = "k", gpu.known_block_size = array<i32: 64, 1, 1>} : () -> ()
}) : () -> ()
