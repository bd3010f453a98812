// RUN: gpu-opt %s -p search-backwards --split-input-file | filecheck %s

// CHECK-LABEL: func.func @last_match(
// CHECK:         %[[STOP:.*]] = arith.maxsi %n, %c0
// CHECK:         %[[FIRST:.*]], %[[END:.*]] = scf.while (%{{.*}} = %[[STOP]])
// CHECK:           scf.for {{.*}} -> (i1)
// CHECK-NOT:         %ys
// CHECK:             %[[HIT:.*]] = arith.cmpi eq, %{{.*}}, %key
// CHECK-NEXT:        arith.ori %{{.*}}, %[[HIT]]
// CHECK:         %found = scf.for %i = %[[FIRST]] to %[[END]] step %c1 iter_args(%old = %none)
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
// CHECK:         %[[SAME:.*]] = arith.cmpi eq
// CHECK:         %[[MISS:.*]] = arith.xori %[[SAME]]
// CHECK-NEXT:    arith.ori %{{.*}}, %[[MISS]]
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
// CHECK-NOT:     scf.while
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

// CHECK-LABEL: func.func @has_an_effect(
// CHECK-NOT:     scf.while
func.func @has_an_effect(%xs: memref<?xi32>, %n: index, %key: i32) -> i32 {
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
// CHECK-NOT:     scf.while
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
