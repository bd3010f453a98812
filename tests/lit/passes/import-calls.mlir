// RUN: gpu-opt %s -p import-scf,import-calls --split-input-file --verify-diagnostics | filecheck %s

// CHECK-NOT:   func.func private
// CHECK-LABEL: func.func @calls(
// CHECK-NEXT:    %y = math.sin %x
// CHECK-NEXT:    %r = ffi.call "rand"()
// CHECK-NOT:     par.for
// CHECK:         scf.for
// CHECK-NEXT:      text.show "{:g}"(%y : f32)
func.func private @sinf(f32) -> f32
func.func private @rand() -> i32
func.func private @printF32(f32)
func.func @calls(%x: f32) -> i32 {
  %y = func.call @sinf(%x) : (f32) -> f32
  %r = func.call @rand() : () -> i32
  scf.forall (%i) in (4) {
    func.call @printF32(%y) : (f32) -> ()
  }
  func.return %r : i32
}

// -----

func.func private @library(memref<4xf32>)
func.func @passes_an_array(%m: memref<4xf32>) {
  // expected-error @below {{the call of the external function 'library' is not supported}}
  func.call @library(%m) : (memref<4xf32>) -> ()
  func.return
}

// -----

func.func @bad_format(%x: f32) {
  // expected-error @below {{the conversion '%d' is not supported for f32}}
  gpu.printf "%d" %x : f32
  func.return
}
