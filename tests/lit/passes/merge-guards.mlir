// RUN: gpu-opt %s -p merge-guards --split-input-file | filecheck %s

// CHECK-LABEL: func.func @alike(
// CHECK:       scf.if
// CHECK-NEXT:  memref.store
// CHECK-NEXT:  memref.store
// CHECK-NOT:   scf.if
func.func @alike(%n: index, %count: index, %x: f32) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %a = arith.cmpi slt, %i, %n : index
    scf.if %a {
      memref.store %x, %t[%i] : memref<?xf32>
    }
    %b = arith.cmpi slt, %i, %n : index
    scf.if %b {
      memref.store %x, %u[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @other_limit(
// CHECK-COUNT-2: scf.if
func.func @other_limit(%n: index, %count: index, %x: f32) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %a = arith.cmpi slt, %i, %n : index
    scf.if %a {
      memref.store %x, %t[%i] : memref<?xf32>
    }
    %b = arith.cmpi slt, %i, %count : index
    scf.if %b {
      memref.store %x, %u[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @store_between(
// CHECK-COUNT-2: scf.if
func.func @store_between(%n: index, %count: index, %x: f32) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %a = arith.cmpi slt, %i, %n : index
    scf.if %a {
      memref.store %x, %t[%i] : memref<?xf32>
    }
    memref.store %x, %t[%n] : memref<?xf32>
    scf.if %a {
      memref.store %x, %u[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @loops(
// CHECK:       scf.while
// CHECK:       memref.store
// CHECK-NEXT:  arith.addi
// CHECK-NEXT:  memref.load
// CHECK-NOT:   scf.while
func.func @loops(%n: index, %count: index, %x: f32, %step: index) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %last = scf.while (%k = %i) : (index) -> index {
      %more = arith.cmpi slt, %k, %n : index
      scf.condition(%more) %k : index
    } do {
    ^bb0(%k: index):
      memref.store %x, %t[%k] : memref<?xf32>
      %next = arith.addi %k, %step : index
      scf.yield %next : index
    }
    %final = scf.while (%k = %i) : (index) -> index {
      %more = arith.cmpi slt, %k, %n : index
      scf.condition(%more) %k : index
    } do {
    ^bb0(%k: index):
      %v = memref.load %t[%k] : memref<?xf32>
      memref.store %v, %u[%k] : memref<?xf32>
      %next = arith.addi %k, %step : index
      scf.yield %next : index
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @needs_a_later_turn(
// CHECK-COUNT-2: scf.while
func.func @needs_a_later_turn(%n: index, %count: index, %x: f32, %step: index) {
  %c64 = arith.constant 64 : index
  %ts = place.alloc zeroed %n : !place.buffer<f32>
  %us = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.acquire readwrite %ts : !place.buffer<f32> -> memref<?xf32>
  %u = place.acquire readwrite %us : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) attributes {par.fused} {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %last = scf.while (%k = %i) : (index) -> index {
      %more = arith.cmpi slt, %k, %n : index
      scf.condition(%more) %k : index
    } do {
    ^bb0(%k: index):
      memref.store %x, %t[%k] : memref<?xf32>
      %next = arith.addi %k, %step : index
      scf.yield %next : index
    }
    %final = scf.while (%k = %i) : (index) -> index {
      %more = arith.cmpi slt, %k, %n : index
      scf.condition(%more) %k : index
    } do {
    ^bb0(%k: index):
      %j = arith.addi %k, %step : index
      %v = memref.load %t[%j] : memref<?xf32>
      memref.store %v, %u[%k] : memref<?xf32>
      %next = arith.addi %k, %step : index
      scf.yield %next : index
    }
    par.yield
  }
  func.return
}
