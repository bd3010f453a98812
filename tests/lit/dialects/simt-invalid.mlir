// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%t: tuple<i32>, %by: i32) {
  // expected-error @below {{only scalars can be shuffled}}
  %r = simt.shuffle up %t, %by : tuple<i32> -> tuple<i32>
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the result must be (i32), not (f32)}}
  %r = simt.shuffle up %x, %x : i32 -> f32
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the result must be (i32), not (f32)}}
  %r = simt.load %m[%i] : memref<?xi32> -> f32
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the value must be (i32), not (index)}}
  simt.store %i, %m[%i] : index, memref<?xi32>
  func.return
}

// -----

func.func @f(%m: memref<?xf32>, %i: index, %x: f32) {
  // expected-error @below {{the bits must be (i32, i32, i32), not (f32, f32, f32)}}
  %old = simt.compare_swap %m[%i], %x, %x : memref<?xf32>, f32, f32 -> f32
  func.return
}

// -----

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (index) -> (), kernel}> ({
  ^bb0(%offset: index):
    // expected-error @below {{the result must be (memref<?xf32, 3 : i32>)}}
    %t = simt.shared %offset : memref<?xf32>
    "gpu.return"() : () -> ()
  }) {sym_name = "dynamic"} : () -> ()
}) : () -> ()
