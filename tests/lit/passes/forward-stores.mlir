// RUN: gpu-opt %s -p forward-stores --split-input-file | filecheck %s

// CHECK-LABEL: func.func @in_place(
// CHECK:       %[[Y:.*]] = arith.addf %x, %x
// CHECK-NEXT:  memref.store %[[Y]], %t
// CHECK-NOT:   memref.
func.func @in_place(%n: index, %count: index, %x: f32) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    memref.store %x, %t[%i] : memref<?xf32>
    %v = memref.load %t[%i] : memref<?xf32>
    %y = arith.addf %v, %v : f32
    memref.store %y, %t[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @neighbour_between(
// CHECK-NOT:   memref.load
// CHECK:       memref.store %x, %u
func.func @neighbour_between(%n: index, %count: index, %x: f32) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    memref.store %x, %t[%i] : memref<?xf32>
    %j = arith.addi %i, %c1 : index
    memref.store %x, %t[%j] : memref<?xf32>
    %v = memref.load %t[%i] : memref<?xf32>
    memref.store %v, %u[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @unknown_between(
// CHECK:       memref.load
func.func @unknown_between(%n: index, %count: index, %x: f32, %y: f32) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    memref.store %x, %t[%i] : memref<?xf32>
    memref.store %y, %t[%n] : memref<?xf32>
    %v = memref.load %t[%i] : memref<?xf32>
    memref.store %v, %u[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @under_a_guard(
// CHECK:       %[[HELD:.*]] = scf.if %c -> (f32)
// CHECK:       %[[V:.*]] = scf.if %c -> (f32)
// CHECK-NEXT:  scf.yield %[[HELD]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:  memref.load
// CHECK:       memref.store %[[V]], %u
func.func @under_a_guard(%n: index, %count: index, %x: f32, %c: i1) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    scf.if %c {
      memref.store %x, %t[%i] : memref<?xf32>
    }
    %v = memref.load %t[%i] : memref<?xf32>
    memref.store %v, %u[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @either_way(
// CHECK-NOT:   memref.
// CHECK:       %[[V:.*]] = arith.select %c, %x, %y
// CHECK:       memref.store %[[V]], %u
func.func @either_way(%n: index, %count: index, %x: f32, %y: f32, %c: i1) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    scf.if %c {
      memref.store %x, %t[%i] : memref<?xf32>
    } else {
      memref.store %y, %t[%i] : memref<?xf32>
    }
    %v = memref.load %t[%i] : memref<?xf32>
    memref.store %v, %u[%i] : memref<?xf32>
    memref.store %x, %t[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @not_always_overwritten(
// CHECK:       memref.store %x
// CHECK:       memref.store %y
func.func @not_always_overwritten(%n: index, %count: index, %x: f32, %y: f32, %c: i1) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    memref.store %x, %t[%i] : memref<?xf32>
    scf.if %c {
      memref.store %y, %t[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}
