// RUN: gpu-opt %s -p spread-nests,spread-nests --split-input-file | filecheck %s

// CHECK-LABEL: func.func @sums(
// CHECK:         %[[FEW:.*]] = arith.cmpi slt, %m,
// CHECK:         %[[BOTH:.*]] = arith.andi %[[FEW]],
// CHECK:         scf.if %[[BOTH]]
// CHECK-NEXT:    par.for %m on host
// CHECK:         par.reduce commutative %n on host
// CHECK:         else
// CHECK-NEXT:    par.for %m on host
// CHECK:         par.reduce commutative %n neutral
// CHECK-NOT:     par.for
func.func @sums(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %s = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
    } combine {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      par.yield %c : f32
    }
    %y = arith.addf %bias, %s : f32
    memref.store %y, %ys[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @inner_in_order(
// CHECK-NOT:     scf.if
func.func @inner_in_order(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %y = scf.for %j = %c1 to %n step %c1 iter_args(%s = %bias) -> (f32) {
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %x = memref.load %xs[%at] : memref<?xf32>
      %next = arith.addf %s, %x : f32
      scf.yield %next : f32
    }
    memref.store %y, %ys[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_device(
// CHECK-NOT:     scf.if
func.func @on_the_device(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on device {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %s = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
    } combine {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      par.yield %c : f32
    }
    %y = arith.addf %bias, %s : f32
    memref.store %y, %ys[%i] : memref<?xf32>
    par.yield
  }
  func.return
}
