// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the lanes must number a power of two}}
  %r = simd.is_aligned 0, %m[%i] : memref<?xi32>
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the lanes must number a power of two}}
  simd.copy 3, %m[%i] to %m[%i] : memref<?xi32>, memref<?xi32>
  func.return
}

// -----

func.func @f(%from: memref<?xi32>, %to: memref<?xf32>, %i: index, %bypass: i1) {
  // expected-error @below {{the target's element must be (i32), not (f32)}}
  simd.stream %i, %from[%i] to %to[%i] bypass %bypass : memref<?xi32>, memref<?xf32>
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{a flag must be (i1), not (i32)}}
  %r = simd.compress %m[%i] to %m[%i] keep %m : memref<?xi32>, memref<?xi32>, memref<?xi32>
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index, %x: i32, %y: f32) {
  // expected-error @below {{carry, neutral and result must be (i32, i32, i32), not (i32, f32, i32)}}
  %r = simd.scan %i, "arith.addi"(%x, %y) %m[%i] to %m[%i] : memref<?xi32>, memref<?xi32>, i32, f32 -> i32
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index, %x: i32) {
  // expected-error @below {{'arith.subi' is not an associative operator on i32}}
  %r = simd.scan %i, "arith.subi"(%x, %x) %m[%i] to %m[%i] : memref<?xi32>, memref<?xi32>, i32, i32 -> i32
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index, %x: i32) {
  // expected-error @below {{'arith.addf' is not an associative operator on i32}}
  %r = simd.scan %i, "arith.addf"(%x, %x) %m[%i] to %m[%i] : memref<?xi32>, memref<?xi32>, i32, i32 -> i32
  func.return
}
