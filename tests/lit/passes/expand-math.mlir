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

// CHECK-LABEL: func.func @others
// CHECK-NEXT: math.sin
func.func @others(%x: f32) -> f32 {
  %s = math.sin %x : f32
  func.return %s : f32
}

// -----

// A device has its own library.
// CHECK-LABEL: "gpu.module"
// CHECK: math.exp
"gpu.module"() <{sym_name = "kernels"}> ({
  func.func private @on_device(%x: f32) -> f32 {
    %e = math.exp %x : f32
    func.return %e : f32
  }
}) : () -> ()
