// RUN: gpu-opt %s -p join-accesses --split-input-file | filecheck %s

// A load may leave out an element. Only the global array's start needs a test.
// CHECK-LABEL: @vectors
// CHECK: %[[ALIGNED:.*]] = simd.is_aligned 4, %m[
// CHECK: scf.if %[[ALIGNED]]
// CHECK: simd.copy 4, %m[%at] to
// CHECK-NOT: memref.load %m
// CHECK: simd.copy 2, %{{.*}} to %t[%at]
// CHECK-NEXT: memref.store %{{.*}}, %t[
// CHECK: } else {
// CHECK-NEXT: par.groups{{.*}}check.cold
// CHECK-NOT: simd.copy
func.func @vectors(%xs: !place.buffer<f32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %m = place.acquire read %xs in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%c1) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xf32, 3 : i32>
    %at = arith.muli %group, %c4 : index
    %second = arith.addi %at, %c1 : index
    %third = arith.addi %at, %c2 : index
    %x = memref.load %m[%at] : memref<?xf32>
    %y = memref.load %m[%second] : memref<?xf32>
    %z = memref.load %m[%third] : memref<?xf32>
    memref.store %z, %t[%at] : memref<?xf32, 3 : i32>
    memref.store %y, %t[%second] : memref<?xf32, 3 : i32>
    memref.store %x, %t[%third] : memref<?xf32, 3 : i32>
    par.yield
  }
  func.return
}

// -----

// Neighbours that may be misaligned, or that have a store or a check between them, stay apart.
// CHECK-LABEL: @apart
// CHECK-NOT: simd.
func.func @apart(%xs: !place.buffer<f32>, %n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = place.acquire readwrite %xs in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%c1) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %next = arith.addi %group, %c1 : index
    %a = memref.load %m[%group] : memref<?xf32>
    %b = memref.load %m[%next] : memref<?xf32>
    %even = arith.muli %group, %c2 : index
    %odd = arith.addi %even, %c1 : index
    %x = memref.load %m[%even] : memref<?xf32>
    memref.store %a, %m[%n] : memref<?xf32>
    %y = memref.load %m[%odd] : memref<?xf32>
    check.that %ok, "no"
    %z = memref.load %m[%even] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// The host tests the start of a window that is made inside the groups, too.
// CHECK-LABEL: @window
// CHECK: %[[WORDS:.*]] = place.window %m
// CHECK: simd.is_aligned 2, %[[WORDS]]
// CHECK: simd.copy 2
func.func @window(%xs: !place.buffer<i8>, %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = place.acquire read %xs in device : !place.buffer<i8> -> memref<?xi8>
  par.groups(%n) of(%c1) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %c0 = arith.constant 0 : index
    %words = place.window %m[%c0] : memref<?xi8> -> memref<?xi32>
    %even = arith.muli %group, %c2 : index
    %odd = arith.addi %even, %c1 : index
    %x = memref.load %words[%even] : memref<?xi32>
    %y = memref.load %words[%odd] : memref<?xi32>
    par.yield
  }
  func.return
}
