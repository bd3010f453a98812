// RUN: gpu-opt %s --split-input-file -p version-checks,version-checks | filecheck %s

// CHECK-LABEL: func.func @edge(
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK-NEXT:        scf.for
// CHECK-NOT:           check.that
// CHECK:               memref.store
// CHECK:           } else {
// CHECK-NEXT:        scf.for
// CHECK:               check.that
// CHECK-NOT:     scf.for
func.func @edge(%m: memref<?xi32>, %n: index, %length: index, %one: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %i = arith.index_cast %k : index to i32
    %inside = arith.cmpi sge, %i, %one : i32
    scf.if %inside {
      %before = arith.subi %i, %one : i32
      %at = arith.index_cast %before : i32 to index
      %ok = arith.cmpi ult, %at, %length : index
      check.that %ok, "{0} of {1}"(%at, %length)
      memref.store %i, %m[%at] : memref<?xi32>
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @scattered(
// CHECK:         scf.for
// CHECK-NOT:     scf.for
func.func @scattered(%m: memref<?xindex>, %n: index, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    scf.if %c {
      %at = memref.load %m[%k] : memref<?xindex>
      %ok = arith.cmpi ult, %at, %n : index
      check.that %ok, "{0} of {1}"(%at, %n)
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @either(
// CHECK:         scf.for
// CHECK:           arith.ori
// CHECK:           scf.if
// CHECK-NEXT:        scf.for
// CHECK-NOT:           check.that
// CHECK:           } else {
// CHECK:               check.that
func.func @either(%m: memref<?xindex>, %n: index, %half: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %beyond = arith.subi %i, %half : index
    %in_first = arith.cmpi ult, %i, %half : index
    %in_second = arith.cmpi ult, %beyond, %half : index
    %ok = arith.ori %in_first, %in_second : i1
    check.that %ok, "{0} is in neither"(%i)
    memref.store %i, %m[%i] : memref<?xindex>
  }
  func.return
}
