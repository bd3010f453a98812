// RUN: gpu-opt %s -p defer-assignments --split-input-file | filecheck %s

// CHECK-LABEL: func.func @last_match(
// CHECK:         %[[LAST:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[OLD:.*]] = %n) -> (index)
// CHECK-NOT:       arith.muli
// CHECK:           arith.select %hit, %[[I]], %[[OLD]]
// CHECK:         %[[NEVER:.*]] = arith.cmpi eq, %[[LAST]], %n
// CHECK-NEXT:    scf.if %[[NEVER]]
// CHECK-NEXT:      scf.yield %none
// CHECK-NEXT:    else
// CHECK-NEXT:      %[[Y:.*]] = memref.load %ys[%[[LAST]]]
// CHECK-NEXT:      arith.muli %[[Y]], %key
func.func @last_match(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %key: i32, %none: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%old = %none) -> (i32) {
    %x = memref.load %xs[%i] : memref<?xi32>
    %hit = arith.cmpi eq, %x, %key : i32
    %new = scf.if %hit -> (i32) {
      %y = memref.load %ys[%i] : memref<?xi32>
      %scaled = arith.muli %y, %key : i32
      scf.yield %scaled : i32
    } else {
      scf.yield %old : i32
    }
    scf.yield %new : i32
  }
  func.return %found : i32
}

// -----

// CHECK-LABEL: func.func @last_mismatch(
// CHECK:         scf.for %[[I:.*]] = {{.*}} iter_args(%[[OLD:.*]] = %n) -> (index)
// CHECK:           %[[MISS:.*]] = arith.xori %same
// CHECK-NEXT:      arith.select %[[MISS]], %[[I]], %[[OLD]]
func.func @last_mismatch(%xs: memref<?xi32>, %n: index, %key: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%old = %key) -> (i32) {
    %x = memref.load %xs[%i] : memref<?xi32>
    %same = arith.cmpi eq, %x, %key : i32
    %new = arith.select %same, %old, %x : i32
    scf.yield %new : i32
  }
  func.return %found : i32
}

// -----

// CHECK-LABEL: func.func @reads_the_variable(
// CHECK:         iter_args(%old = %key) -> (i32)
func.func @reads_the_variable(%xs: memref<?xi32>, %n: index, %key: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %least = scf.for %i = %c0 to %n step %c1 iter_args(%old = %key) -> (i32) {
    %x = memref.load %xs[%i] : memref<?xi32>
    %hit = arith.cmpi slt, %x, %old : i32
    %new = arith.select %hit, %x, %old : i32
    scf.yield %new : i32
  }
  func.return %least : i32
}

// -----

// CHECK-LABEL: func.func @overwrites_the_value(
// CHECK:         iter_args(%old = %key) -> (i32)
func.func @overwrites_the_value(%xs: memref<?xi32>, %n: index, %key: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%old = %key) -> (i32) {
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %key, %xs[%i] : memref<?xi32>
    %hit = arith.cmpi slt, %x, %key : i32
    %new = arith.select %hit, %x, %old : i32
    scf.yield %new : i32
  }
  func.return %found : i32
}

// -----

// CHECK-LABEL: func.func @may_round_differently(
// CHECK:         iter_args(%old = %limit) -> (f32)
func.func @may_round_differently(%xs: memref<?xf32>, %n: index, %limit: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%old = %limit) -> (f32) {
    %x = memref.load %xs[%i] : memref<?xf32>
    %square = arith.mulf %x, %x : f32
    %sum = arith.addf %square, %x : f32
    %hit = arith.cmpf olt, %sum, %limit : f32
    %new = arith.select %hit, %sum, %old : f32
    scf.yield %new : f32
  }
  func.return %found : f32
}
