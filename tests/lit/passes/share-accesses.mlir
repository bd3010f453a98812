// RUN: gpu-opt %s -p share-accesses,share-accesses | filecheck %s

// CHECK-LABEL: func.func @shared(
// CHECK:         %x = memref.load %xs[%item]
// CHECK-NEXT:    %[[AT:.*]] = arith.addi %item, %c1
// CHECK-NEXT:    %[[CHOSEN:.*]] = scf.if %c
// CHECK-NEXT:    scf.yield %a
// CHECK-NOT:     memref
// CHECK:         scf.yield %x
// CHECK-NEXT:    }
// CHECK-NEXT:    memref.store %[[CHOSEN]], %ys[%[[AT]]]
func.func @shared(%xs: memref<?xi32>, %ys: memref<?xi32>, %a: i32, %c: i1, %size: index) {
  %c1 = arith.constant 1 : index
  scf.for %item = %c1 to %size step %c1 {
    %x = memref.load %xs[%item] : memref<?xi32>
    scf.if %c {
      %next = arith.addi %item, %c1 : index
      memref.store %a, %ys[%next] : memref<?xi32>
    } else {
      %again = memref.load %xs[%item] : memref<?xi32>
      %same = arith.addi %item, %c1 : index
      memref.store %again, %ys[%same] : memref<?xi32>
    }
  } {llvmx.independent, llvmx.items}
  func.return
}

// The arrays may overlap, and a later turn sees the store. The branches store to different places.
// CHECK-LABEL: func.func @unchanged(
// CHECK:         %x = memref.load
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    %y = memref.load
// CHECK:         memref.store %x, %ys[%item]
// CHECK-NEXT:    } else {
// CHECK-NEXT:    memref.store %y, %ys[%k]
func.func @unchanged(%xs: memref<?xi32>, %ys: memref<?xi32>, %c: i1, %size: index) {
  %c1 = arith.constant 1 : index
  scf.for %item = %c1 to %size step %c1 {
    %x = memref.load %xs[%item] : memref<?xi32>
    scf.for %k = %c1 to %size step %c1 {
      %y = memref.load %xs[%item] : memref<?xi32>
      scf.if %c {
        memref.store %x, %ys[%item] : memref<?xi32>
      } else {
        memref.store %y, %ys[%k] : memref<?xi32>
      }
    }
  } {llvmx.independent, llvmx.items}
  func.return
}

// A store through a choice among an item's own arrays may change either.
// CHECK-LABEL: func.func @chosen(
// CHECK:         memref.store %y, %either[%item]
// CHECK-NEXT:    %again = memref.load %a[%item]
func.func @chosen(%out: memref<?xi32>, %x: i32, %y: i32, %c: i1, %size: index) {
  %c1 = arith.constant 1 : index
  scf.for %item = %c1 to %size step %c1 {
    %a = memref.alloca() : memref<4xi32>
    %b = memref.alloca() : memref<4xi32>
    %either = arith.select %c, %a, %b : memref<4xi32>
    memref.store %x, %a[%item] : memref<4xi32>
    memref.store %y, %either[%item] : memref<4xi32>
    %again = memref.load %a[%item] : memref<4xi32>
    memref.store %again, %out[%item] : memref<?xi32>
  } {llvmx.independent, llvmx.items}
  func.return
}
