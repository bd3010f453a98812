// RUN: gpu-opt %s -p groups-to-loops,groups-to-loops --split-input-file --verify-diagnostics | filecheck %s

// A position is computed again after the barrier, and a loaded value is saved.
// CHECK-LABEL: func.func @across(
// CHECK:         par.chunks
// CHECK:         %[[TILE:.*]] = memref.alloca() : memref<8xf32>
// CHECK-NEXT:    %[[SAVED:.*]] = memref.alloca() : memref<8xf32>
// CHECK:         scf.for %[[GROUP:\w+]] =
// CHECK:         %[[FIRST:.*]] = arith.muli %[[GROUP]], %c8
// CHECK:         scf.for %[[A:\w+]] = %{{.*}} to %c8
// CHECK-NEXT:    %[[I:.*]] = arith.addi %[[FIRST]], %[[A]]
// CHECK-NEXT:    %[[X:.*]] = memref.load %xs[%[[I]]]
// CHECK-NEXT:    memref.store %[[X]], %[[TILE]][%[[A]]]
// CHECK-NEXT:    memref.store %[[X]], %[[SAVED]][%[[A]]]
// CHECK-NEXT:    } {llvmx.independent, llvmx.items}
// CHECK:         scf.for %[[B:\w+]] = %{{.*}} to %c8
// CHECK:         memref.load %[[SAVED]][%[[B]]] {llvmx.saved}
// CHECK:         arith.addi %[[FIRST]], %[[B]]
// CHECK-NOT:     par.barrier
func.func @across(%xs: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  par.groups(%n) of(%c8) on host {
  ^bb0(%group: index, %item: index):
    %tile = par.local %c8 : memref<?xf32, 3 : i32>
    %first = arith.muli %group, %c8 : index
    %i = arith.addi %first, %item : index
    %x = memref.load %xs[%i] : memref<?xf32>
    memref.store %x, %tile[%item] : memref<?xf32, 3 : i32>
    par.barrier
    %lead = memref.load %tile[%c0] : memref<?xf32, 3 : i32>
    %y = arith.subf %x, %lead : f32
    memref.store %y, %xs[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// The group carries what is uniform. The items' totals stay in one array, allocated once a chunk.
// CHECK-LABEL: func.func @carried(
// CHECK:         par.chunks
// CHECK:         place.alloc %size
// CHECK-NEXT:    %[[TOTALS:.*]] = place.acquire
// CHECK-NOT:     place.alloc
// CHECK:         scf.for {{.*}} iter_args(%{{\w+}} = %c1) -> (index) {
// CHECK:         scf.for %[[ITEM:\w+]] = %{{.*}} to %size
// CHECK-NEXT:    %[[OLD:.*]] = memref.load %[[TOTALS]][%[[ITEM]]]
// CHECK-NEXT:    %[[NEW:.*]] = arith.addi %[[OLD]]
// CHECK-NEXT:    memref.store %[[NEW]], %[[TOTALS]][%[[ITEM]]]
// CHECK-NEXT:    } {llvmx.independent, llvmx.items}
// CHECK-NEXT:    arith.addi
// CHECK-NEXT:    scf.yield
// CHECK:         place.release
func.func @carried(%xs: memref<?xindex>, %size: index) {
  %c1 = arith.constant 1 : index
  par.groups(%c1) of(%size) on host {
  ^bb0(%group: index, %item: index):
    %total, %last = scf.for %k = %c1 to %size step %c1 iter_args(%t = %item, %s = %c1) -> (index, index) {
      %next = arith.addi %t, %s : index
      par.barrier
      %twice = arith.addi %s, %s : index
      scf.yield %next, %twice : index, index
    }
    memref.store %total, %xs[%item] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// Only the private array that outlives a barrier has a copy for each item.
// CHECK-LABEL: func.func @private(
// CHECK:         %[[COPIES:.*]] = memref.alloca() : memref<32xi32>
// CHECK:         scf.for %{{.*}} to %c8
// CHECK:         memref.store %one, %[[COPIES]]
// CHECK:         scf.for %{{.*}} to %c8
// CHECK:         memref.alloca() : memref<5xi32>
// CHECK:         par.update add %{{.*}} {llvmx.unshared}
func.func @private(%one: i32, %k: index) {
  %c8 = arith.constant 8 : index
  par.groups(%k) of(%c8) on host {
  ^bb0(%group: index, %item: index):
    %lasting = memref.alloca() : memref<4xi32>
    %brief = memref.alloca() : memref<5xi32>
    %counts = par.local %c8 : memref<?xi32, 3 : i32>
    memref.store %one, %lasting[%k] : memref<4xi32>
    par.barrier
    %x = memref.load %lasting[%k] : memref<4xi32>
    memref.store %x, %brief[%k] : memref<5xi32>
    %old = par.update add %counts[%k], %x : memref<?xi32, 3 : i32>, i32 -> i32
    par.yield
  }
  func.return
}

// -----

func.func @parted(%n: index) {
  // expected-error @below {{items may part around a barrier: run converge-barriers first}}
  par.groups(%n) of(%n) on host {
  ^bb0(%group: index, %item: index):
    %leads = arith.cmpi eq, %item, %n : index
    scf.if %leads {
      par.barrier
    }
    par.yield
  }
  func.return
}

// -----

func.func @elsewhere(%n: index) {
  // expected-error @below {{these groups were placed on a device}}
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    par.yield
  }
  func.return
}

// -----

func.func @chosen_memory(%n: index, %c: i1) {
  par.groups(%n) of(%n) on host {
  ^bb0(%group: index, %item: index):
    %a = par.local %n : memref<?xi32, 3 : i32>
    %b = par.local %n : memref<?xi32, 3 : i32>
    // expected-error@+1 {{work-group memory cannot pass through 'arith.select'}}
    %either = arith.select %c, %a, %b : memref<?xi32, 3 : i32>
    par.yield
  }
  func.return
}
