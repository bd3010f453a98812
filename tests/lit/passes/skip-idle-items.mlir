// RUN: gpu-opt %s -p skip-idle-items,skip-idle-items | filecheck %s

// CHECK-LABEL: func.func @first_few(
// CHECK:         %[[HALF:.*]] = arith.index_cast %half
// CHECK-NEXT:    %[[STOP:.*]] = arith.minsi %[[HALF]], %c64
// CHECK-NEXT:    scf.for %item = %c0 to %[[STOP]]
// CHECK-NOT:     scf.if
func.func @first_few(%xs: memref<?xi32>, %half: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.for %item = %c0 to %c64 step %c1 {
    %narrow = arith.index_cast %item : index to i32
    %works = arith.cmpi sgt, %half, %narrow : i32
    scf.if %works {
      memref.store %narrow, %xs[%item] : memref<?xi32>
    }
  } {llvmx.independent, llvmx.items}
  func.return
}

// CHECK-LABEL: func.func @only_one(
// CHECK-NOT:     scf.for
// CHECK:         memref.store %x, %xs[%k]
func.func @only_one(%xs: memref<?xi32>, %x: i32, %k: index, %size: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %item = %c0 to %size step %c1 {
    %works = arith.cmpi eq, %item, %k : index
    scf.if %works {
      memref.store %x, %xs[%item] : memref<?xi32>
    }
  } {llvmx.independent, llvmx.items}
  func.return
}

// The first cast may wrap, and in the second loop all items store something.
// CHECK-LABEL: func.func @unchanged(
// CHECK:         scf.for %item = %c0 to %size
// CHECK:         scf.if
// CHECK:         scf.for %other = %c0 to %size
// CHECK:         scf.if
func.func @unchanged(%xs: memref<?xi8>, %x: i8, %k: index, %size: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %item = %c0 to %size step %c1 {
    %narrow = arith.index_cast %item : index to i8
    %works = arith.cmpi slt, %narrow, %x : i8
    scf.if %works {
      memref.store %x, %xs[%item] : memref<?xi8>
    }
  } {llvmx.independent, llvmx.items}
  scf.for %other = %c0 to %size step %c1 {
    %few = arith.cmpi slt, %other, %k : index
    scf.if %few {
      memref.store %x, %xs[%other] : memref<?xi8>
    }
    memref.store %x, %xs[%other] : memref<?xi8>
  } {llvmx.independent, llvmx.items}
  func.return
}
