// RUN: gpu-opt %s -p free-buffers --split-input-file | filecheck %s

// The buffer must outlive the memref that it backs.
// CHECK-LABEL: func.func @temporary(
// CHECK:         memref.load
// CHECK-NEXT:    place.release %t
// CHECK-NEXT:    func.return
func.func @temporary(%n: index, %i: index) -> i32 {
  %t = place.alloc zeroed %n : !place.buffer<i32>
  %m = place.acquire read %t in host : !place.buffer<i32> -> memref<?xi32>
  %x = memref.load %m[%i] : memref<?xi32>
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func @handed_over(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    func.return
func.func @handed_over(%n: index) -> !place.buffer<i32> {
  %t = place.alloc %n : !place.buffer<i32>
  func.return %t : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @borrowed(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    func.return
func.func @borrowed(%xs: !place.buffer<i32>) -> !place.buffer<i32> {
  func.return %xs : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @carried(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    %last = scf.for
// CHECK-NEXT:    place.release %old
// CHECK-NEXT:    %new = place.alloc
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:    }
// CHECK-NEXT:    place.release %last
func.func @carried(%xs: !place.buffer<i32>, %n: index, %step: index) {
  %last = scf.for %i = %step to %n step %step iter_args(%old = %xs) -> (!place.buffer<i32>) {
    %new = place.alloc %i : !place.buffer<i32>
    scf.yield %new : !place.buffer<i32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @already_counted(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    place.release
// CHECK-NEXT:    func.return
builtin.module attributes {place.counted} {
  func.func @already_counted(%n: index) {
    %t = place.alloc %n : !place.buffer<i32>
    place.release %t : !place.buffer<i32>
    func.return
  }
}
