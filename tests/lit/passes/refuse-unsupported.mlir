// RUN: gpu-opt %s -p refuse-unsupported --split-input-file --verify-diagnostics | filecheck %s

// CHECK: module attributes {upstream.importing}
// CHECK: func.func @supported
func.func @supported(%m: memref<?x4xf32, strided<[?, 1], offset: ?>>, %t: tensor<i1>) {
  func.return
}

// -----

func.func @half(%x: f32) {
  // expected-error @below {{'arith.truncf' has the type f16, which is not supported}}
  %h = arith.truncf %x : f32 to f16
  func.return
}

// -----

// expected-error @below {{'func.func' has the type memref<4xi7>, which is not supported}}
func.func @odd_width(%m: memref<4xi7>) {
  func.return
}

// -----

// expected-error @below {{has the type memref<4x4xf32, affine_map<(d0, d1) -> (d1, d0)>>}}
func.func @mapped(%m: memref<4x4xf32, affine_map<(i, j) -> (j, i)>>) {
  func.return
}

// -----

func.func @vectors(%x: f32) {
  // expected-error @below {{the op 'vector.broadcast' is not supported}}
  %v = vector.broadcast %x : f32 to vector<4xf32>
  func.return
}
