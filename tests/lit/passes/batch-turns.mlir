// RUN: gpu-opt %s -p batch-turns --split-input-file | filecheck %s
// RUN: gpu-opt %s -p batch-turns,batch-turns --split-input-file | filecheck %s

// The tests look ahead with additions that may wrap.
// CHECK-LABEL: @strides
// CHECK: %[[REST:.*]] = scf.while (%[[I:.*]] = %item)
// CHECK: arith.addi %[[I]], %step : index
// CHECK-COUNT-3: arith.andi
// CHECK-NEXT: scf.condition
// CHECK-COUNT-4: memref.load %m
// CHECK-NOT: memref.load
// CHECK: scf.while (%{{.*}} = %[[REST]])
// CHECK-NOT: scf.while
// CHECK: llvmx.unroll = 1
func.func @strides(%xs: !place.buffer<f32>, %n: index, %step: index) {
  %m = place.acquire read %xs in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%step) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xf32, 3 : i32>
    %last = scf.while (%i = %item) : (index) -> index {
      %more = arith.cmpi slt, %i, %n : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%j: index):
      %x = memref.load %m[%j] : memref<?xf32>
      memref.store %x, %t[%j] : memref<?xf32, 3 : i32>
      %next = arith.addi %j, %step overflow<nsw> : index
      scf.yield %next : index
    }
    par.yield
  }
  func.return
}

// -----

// One step comes from memory. The other loop has no load to start early.
// CHECK-LABEL: @unchanged
// CHECK-COUNT-2: scf.while
// CHECK-NOT: scf.while
func.func @unchanged(%xs: !place.buffer<index>, %n: index, %step: index) {
  %m = place.acquire read %xs in device : !place.buffer<index> -> memref<?xindex>
  par.groups(%n) of(%step) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xindex, 3 : i32>
    %reached = scf.while (%i = %item) : (index) -> index {
      %more = arith.cmpi slt, %i, %n : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%j: index):
      %jump = memref.load %m[%j] : memref<?xindex>
      %next = arith.addi %j, %jump : index
      scf.yield %next : index
    }
    %last = scf.while (%i = %item) : (index) -> index {
      %more = arith.cmpi slt, %i, %n : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%j: index):
      memref.store %reached, %t[%j] : memref<?xindex, 3 : i32>
      %next = arith.addi %j, %step : index
      scf.yield %next : index
    }
    par.yield
  }
  func.return
}
