// RUN: gpu-opt %s -p share-reductions,share-reductions --split-input-file | filecheck %s
// RUN: gpu-opt %s -p share-reductions,par-to-kernels --split-input-file | filecheck %s --check-prefix=KERNEL
// RUN: gpu-opt %s -p share-reductions --split-input-file --remarks 2>&1 >/dev/null | filecheck %s --check-prefix=REMARK

// CHECK-LABEL: func.func @rows(
// CHECK-NOT:     simt.compute_units
// CHECK:         %[[PAYS:.*]] = arith.cmpi sgt, %n
// CHECK-NEXT:    scf.if %[[PAYS]]
// CHECK-NEXT:      par.for %m on device attributes {gpu.segmented}
// CHECK:             par.reduce
// CHECK:         else
// CHECK-NEXT:      par.for %m on device {
// CHECK-NOT:         par.reduce
// CHECK:             scf.for
// KERNEL-LABEL: func.func @rows(
// KERNEL:         gpu.launch_func @kernels::@segments
// KERNEL:         simd.copy 2, %out
// KERNEL:         gpu.barrier
// REMARK: shared by threads that read along a row
func.func @rows(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @columns(
// CHECK-NOT:     simt.compute_units
// CHECK:         gpu.segmented
// KERNEL-LABEL: func.func @columns(
// KERNEL:         simd.copy 2, %out
// REMARK: shared by threads that read down columns
func.func @columns(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %left = arith.muli %j, %m : index
      %at = arith.addi %left, %i : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// A thread for each result is coalesced already.
// CHECK-LABEL: func.func @window(
// CHECK:         simt.compute_units
// CHECK:         gpu.segmented
// REMARK: too few results to fill the device
func.func @window(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %i, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @ordered(
// CHECK-NOT:     gpu.segmented
func.func @ordered(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @triangle(
// CHECK-NOT:     gpu.segmented
func.func @triangle(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %i neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// collapse-loops would have made a loop of the store.
// CHECK-LABEL: func.func @prelude_writes(
// CHECK-NOT:     gpu.segmented
func.func @prelude_writes(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    memref.store %zero, %out[%row] : memref<?xindex>
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %r, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}
