// RUN: gpu-opt %s -p hoist-acquires --split-input-file | filecheck %s

// CHECK-LABEL: func.func @merged(
// CHECK-NEXT:    %[[M:.*]] = place.acquire readwrite %xs in host
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    memref.load %[[M]]
// CHECK-NEXT:    memref.store %x, %[[M]]
func.func @merged(%xs: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    %again = place.acquire write %xs in host : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %again[%i] : memref<?xi32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @resized(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    place.acquire
func.func @resized(%xs: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    place.resize %xs to %i : !place.buffer<i32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @another_type(
// CHECK-NEXT:    place.acquire
// CHECK-NEXT:    scf.for
func.func @another_type(%xs: !place.buffer<i32>, %ys: !place.buffer<f32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    place.resize %ys to %i : !place.buffer<f32>
  }
  func.return
}

// -----

// The two parameters may be one buffer.
// CHECK-LABEL: func.func @written_on_the_device(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    place.acquire read %xs in host
// CHECK:         place.acquire write %ys in device
func.func @written_on_the_device(%xs: !place.buffer<i32>, %ys: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    %far = place.acquire write %ys in device : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %far[%i] : memref<?xi32>
  }
  func.return
}
