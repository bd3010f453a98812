// RUN: gpu-opt %s -p par-to-loops,unroll-and-jam,unroll-and-jam --split-input-file | filecheck %s

// CHECK-LABEL: func.func @in_order(
// CHECK:         scf.for %{{.*}} to %[[END:\w+]] step
// CHECK:         memref.load %ys
// CHECK:         -> (f32, f32, f32, f32, f32, f32, f32, f32)
// CHECK-COUNT-8: memref.load %xs
// CHECK:         memref.store %{{.*}}, %ys
// CHECK:         scf.for %{{.*}} = %[[END]] to %m
// CHECK:         memref.load %xs
// CHECK-NOT:     memref.load %xs
func.func @in_order(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m {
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

// CHECK-LABEL: func.func @regrouped(
// CHECK:         -> (f32, f32, f32, f32) {
// CHECK-COUNT-4: fastmath<reassoc>
func.func @regrouped(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m {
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

// CHECK-LABEL: func.func @triangle(
// CHECK-NOT:     memref.alloca
func.func @triangle(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %y = scf.for %j = %c1 to %i step %c1 iter_args(%s = %bias) -> (f32) {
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

// CHECK-LABEL: func.func @writes(
// CHECK-NOT:     memref.alloca
func.func @writes(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %y = scf.for %j = %c1 to %n step %c1 iter_args(%s = %bias) -> (f32) {
      %row = arith.muli %i, %stride : index
      %at = arith.addi %row, %j : index
      %x = memref.load %xs[%at] : memref<?xf32>
      memref.store %s, %xs[%at] : memref<?xf32>
      %next = arith.addf %s, %x : f32
      scf.yield %next : f32
    }
    memref.store %y, %ys[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @updates(
// CHECK:         memref.load %ys
// CHECK-NOT:     memref.load %ys
// CHECK-COUNT-4: memref.store %{{.*}}, %xs
// CHECK-NEXT:    } {llvmx.independent}
func.func @updates(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index) {
  par.for %m {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %x = memref.load %xs[%at] : memref<?xf32>
      %y = memref.load %ys[%j] : memref<?xf32>
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %xs[%at] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
