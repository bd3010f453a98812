// RUN: gpu-opt %s -p expand-math --split-input-file | filecheck %s

// CHECK-LABEL: func.func @both
// CHECK-NOT: math.
// CHECK-NOT: scf.if
// CHECK: func.return
func.func @both(%x: f32, %y: f64) -> (f32, f64) {
  %e = math.exp %x : f32
  %l = math.log %y : f64
  func.return %e, %l : f32, f64
}

// -----

// Only the huge angles are left to the library, and what all lanes share.
// CHECK-LABEL: func.func @in_lanes
// CHECK: math.tanh %shared
// CHECK-NOT: math.sin
// CHECK: else
// CHECK-NEXT: math.sin %x {cpu.from_library}
func.func @in_lanes(%xs: memref<?xf32>, %n: index, %shared: f32) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %t = math.tanh %shared : f32
    %x = memref.load %xs[%i] : memref<?xf32>
    %s = math.sin %x : f32
  } {llvmx.lanes = 16}
  func.return
}

// -----

// For one number the library is faster.
// CHECK-LABEL: func.func @others
// CHECK-NEXT: math.sin
func.func @others(%x: f32) -> f32 {
  %s = math.sin %x : f32
  func.return %s : f32
}

// -----

// A device has its own library.
// CHECK-LABEL: gpu.module
// CHECK: math.exp
"gpu.module"() <{sym_name = "kernels"}> ({
  func.func private @on_device(%x: f32) -> f32 {
    %e = math.exp %x : f32
    func.return %e : f32
  }
}) : () -> ()
