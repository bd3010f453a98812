// RUN: gpu-opt %s -p merge-groups,merge-groups | filecheck %s

// CHECK-LABEL: func.func @streams(
// A little work stays in one row, since one thread would run all the narrow ones.
// CHECK:         %[[LITTLE:.*]] = arith.cmpi slt
// CHECK:         %[[GROUPS:.*]] = arith.maxsi %n
// CHECK:         %[[ITEMS:.*]] = arith.muli %[[GROUPS]], %c4
// CHECK-NEXT:    %[[TOTAL:.*]] = arith.select %{{.*}}, %[[ITEMS]]
// CHECK-NEXT:    %[[COUNT:.*]], %[[WIDTH:.*]] = scf.if %[[LITTLE]]
// CHECK-NOT:       par.threads
// CHECK:         } else {
// CHECK-NEXT:      par.threads
// CHECK:           %[[LONG:.*]] = arith.constant 1024
// CHECK-NEXT:      arith.minsi %{{.*}}, %[[LONG]]
// CHECK:         par.groups(%[[COUNT]]) of(%[[WIDTH]])
// CHECK:         %[[FIRST:.*]] = arith.muli %group, %[[WIDTH]]
// CHECK-NEXT:    %[[X:.*]] = arith.addi %[[FIRST]], %item
// CHECK-NEXT:    %[[LEFT:.*]] = arith.subi %[[TOTAL]], %[[FIRST]]
// CHECK-NEXT:    arith.cmpi slt, %item, %[[LEFT]]
// CHECK-NEXT:    scf.if
// CHECK-NEXT:    memref.store %n, %xs[%[[X]]]
func.func @streams(%xs: memref<?xindex>, %n: index) {
  %c4 = arith.constant 4 : index
  par.groups(%n) of(%c4) on host {
  ^bb0(%group: index, %item: index):
    %first = arith.muli %group, %c4 : index
    %x = arith.addi %first, %item : index
    memref.store %n, %xs[%x] : memref<?xindex>
    par.yield
  }
  func.return
}

// CHECK-LABEL: func.func @scatters(
// CHECK:         %{{.*}}, %[[WIDTH:.*]] = scf.if
// CHECK:         } else {
// CHECK:           %[[BATCH:.*]] = arith.constant 64
// CHECK-NEXT:      arith.minsi %{{.*}}, %[[BATCH]]
// CHECK:         par.groups(%{{.*}}, %n) of(%[[WIDTH]], %size)
func.func @scatters(%xs: memref<?xindex>, %n: index, %size: index) {
  par.groups(%n, %n) of(%size, %size) on host {
  ^bb0(%group: index, %band: index, %item: index, %row: index):
    %first = arith.muli %group, %size : index
    %x = arith.addi %first, %item : index
    %at = arith.muli %x, %n : index
    memref.store %row, %xs[%at] : memref<?xindex>
    par.yield
  }
  func.return
}

// CHECK-LABEL: func.func @can_tell(
// CHECK-NEXT:    par.groups(%n) of(%size)
// CHECK:         par.groups(%n) of(%size)
func.func @can_tell(%xs: memref<?xindex>, %n: index, %size: index) {
  par.groups(%n) of(%size) on host {
  ^bb0(%group: index, %item: index):
    %first = arith.muli %group, %size : index
    %x = arith.addi %first, %item : index
    memref.store %item, %xs[%x] : memref<?xindex>
    par.yield
  }
  par.groups(%n) of(%size) on host {
  ^bb0(%group: index, %item: index):
    %first = arith.muli %group, %size : index
    %x = arith.addi %first, %item : index
    par.barrier
    memref.store %x, %xs[%x] : memref<?xindex>
    par.yield
  }
  func.return
}
