// RUN: gpu-opt %s -p coarsen-groups,coarsen-groups --split-input-file | filecheck %s

// The loads of all four come before any store, although they are to the same array.
// CHECK-LABEL: @doubles
// CHECK-NOT: par.groups(%n)
// CHECK: par.groups{{.*}}par.coarse
// CHECK: scf.if
// CHECK-NOT: memref.store
// CHECK-COUNT-4: memref.load %m
// CHECK-COUNT-4: memref.store
// CHECK-NOT: memref.
func.func @doubles(%xs: !place.buffer<f32>, %n: index, %length: index) {
  %c1 = arith.constant 1 : index
  %m = place.acquire readwrite %xs in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%c1) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %inside = arith.cmpi slt, %group, %length : index
    scf.if %inside {
      %x = memref.load %m[%group] : memref<?xf32>
      %y = arith.addf %x, %x : f32
      memref.store %y, %m[%group] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// An item that ran twice would see its own store. One with a barrier needs its group.
// CHECK-LABEL: @unchanged
// CHECK-NOT: par.coarse
func.func @unchanged(%xs: !place.buffer<index>, %n: index) {
  %m = place.acquire readwrite %xs in device : !place.buffer<index> -> memref<?xindex>
  par.groups(%n) of(%n) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %at = memref.load %m[%group] : memref<?xindex>
    %x = memref.load %m[%at] : memref<?xindex>
    %y = arith.addi %x, %item : index
    memref.store %y, %m[%at] : memref<?xindex>
    par.yield
  }
  par.groups(%n) of(%n) on device attributes {check.foreseen} {
  ^bb0(%group: index, %item: index):
    %x = memref.load %m[%item] : memref<?xindex>
    par.barrier
    memref.store %x, %m[%group] : memref<?xindex>
    par.yield
  }
  func.return
}
