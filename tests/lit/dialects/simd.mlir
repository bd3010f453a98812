// RUN: ROUNDTRIP

func.func @copies(%from: memref<?xi32>, %to: memref<?xi32>, %i: index, %j: index, %n: index) {
  %aligned = simd.is_aligned 4, %from[%i] : memref<?xi32>
  simd.prefetch %from[%i] : memref<?xi32>
  simd.copy 4, %from[%i] to %to[%j] : memref<?xi32>, memref<?xi32>
  simd.stream %n, %from[%i] to %to[%j] bypass %aligned : memref<?xi32>, memref<?xi32>
  func.return
}
// CHECK-LABEL: func.func @copies(%from: memref<?xi32>, %to: memref<?xi32>, %i: index, %j: index, %n: index) {
// CHECK-NEXT:    %aligned = simd.is_aligned 4, %from[%i] : memref<?xi32>
// CHECK-NEXT:    simd.prefetch %from[%i] : memref<?xi32>
// CHECK-NEXT:    simd.copy 4, %from[%i] to %to[%j] : memref<?xi32>, memref<?xi32>
// CHECK-NEXT:    simd.stream %n, %from[%i] to %to[%j] bypass %aligned : memref<?xi32>, memref<?xi32>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @compress(%from: memref<?xi32>, %to: memref<?xi32>, %keep: memref<8xi1>, %i: index, %j: index) {
  %count = simd.compress %from[%i] to %to[%j] keep %keep : memref<?xi32>, memref<?xi32>, memref<8xi1>
  func.return
}
// CHECK-LABEL: func.func @compress(%from: memref<?xi32>, %to: memref<?xi32>, %keep: memref<8xi1>, %i: index, %j: index) {
// CHECK-NEXT:    %count = simd.compress %from[%i] to %to[%j] keep %keep : memref<?xi32>, memref<?xi32>, memref<8xi1>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @scan(%from: memref<?xi32>, %to: memref<?xi32>, %i: index, %j: index, %carry: i32, %zero: i32) {
  %last = simd.scan %i, "arith.addi"(%carry, %zero) %from[%i] to %to[%j] : memref<?xi32>, memref<?xi32>, i32, i32 -> i32
  func.return
}
// CHECK-LABEL: func.func @scan(%from: memref<?xi32>, %to: memref<?xi32>, %i: index, %j: index, %carry: i32, %zero: i32) {
// CHECK-NEXT:    %last = simd.scan %i, "arith.addi"(%carry, %zero) %from[%i] to %to[%j] : memref<?xi32>, memref<?xi32>, i32, i32 -> i32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
