// RUN: gpu-opt %s -p import-tensors --split-input-file --verify-diagnostics | filecheck %s

// A parameter is copied, and then the copy is updated in place.
// CHECK-LABEL: func.func @update(%t: memref<8xf32>
// CHECK:         %u = memref.alloc()
// CHECK:         par.for
// CHECK:         memref.store %x, %u[%i]
// CHECK-NEXT:    memref.store %x, %u[%j]
// CHECK-NEXT:    return %u
func.func @update(%t: tensor<8xf32>, %x: f32, %i: index, %j: index) -> tensor<8xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<8xf32>
  %v = tensor.insert %x into %u[%j] : tensor<8xf32>
  func.return %v : tensor<8xf32>
}

// -----

// CHECK-LABEL: func.func @used_later(
// CHECK:         %t = memref.alloc()
// CHECK:         %u = memref.alloc()
// CHECK:         memref.store %x, %u[%i]
// CHECK-NEXT:    return %t, %u
func.func @used_later(%x: f32, %i: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %t = arith.constant dense<0.0> : tensor<8xf32>
  %u = tensor.insert %x into %t[%i] : tensor<8xf32>
  func.return %t, %u : tensor<8xf32>, tensor<8xf32>
}

// -----

// Each turn starts from the same tensor, so it must copy.
// CHECK-LABEL: func.func @in_a_loop(
// CHECK:         scf.for
// CHECK-NEXT:      %u = memref.alloc()
func.func @in_a_loop(%x: f32, %n: index) {
  %t = arith.constant dense<0.0> : tensor<8xf32>
  scf.for %i = %n to %n step %n {
    %u = tensor.insert %x into %t[%i] : tensor<8xf32>
  }
  func.return
}
