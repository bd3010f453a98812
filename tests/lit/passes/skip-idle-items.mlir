// RUN: gpu-opt %s -p skip-idle-items,skip-idle-items | filecheck %s

// CHECK-LABEL: func.func @first_few(
// CHECK:         %[[STOP:.*]] = arith.minsi %{{.*}}, %c64
// CHECK:         scf.for %item = %c0 to %[[STOP]]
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
// CHECK:         %[[START:.*]] = arith.maxsi
// CHECK:         scf.for %item = %[[START]]
// CHECK-NEXT:    memref.store %x, %xs[%item]
// CHECK-NEXT:    }{{$}}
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

// The sum may wrap. Of the three tests, only that of the loaded value stays.
// CHECK-LABEL: func.func @in_pieces(
// CHECK:         scf.while
// CHECK:         arith.select %{{.*}} : index
// CHECK:         scf.for %item
// CHECK-NOT:     arith.cmpi
// CHECK:         %[[FLAG:.*]] = memref.load
// CHECK-NEXT:    scf.if %[[FLAG]]
func.func @in_pieces(%xs: memref<?xi1>, %first: i32, %n: i32, %idle: i1, %size: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  scf.for %item = %c0 to %size step %c1 {
    %narrow = arith.index_cast %item : index to i32
    %id = arith.addi %first, %narrow : i32
    %past = arith.cmpi uge, %id, %n : i32
    %leaves = arith.ori %past, %idle : i1
    %stays = arith.xori %leaves, %true : i1
    %flag = memref.load %xs[%item] : memref<?xi1>
    %works = arith.andi %stays, %flag : i1
    scf.if %works {
      memref.store %idle, %xs[%item] : memref<?xi1>
    }
  } {llvmx.independent, llvmx.items}
  func.return
}

// The first cast may wrap many times, and in the second loop all items store something.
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
