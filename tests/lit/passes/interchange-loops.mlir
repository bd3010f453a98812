// RUN: gpu-opt %s -p interchange-loops,interchange-loops --split-input-file | filecheck %s

// CHECK-LABEL: func.func @columns(
// CHECK:         scf.if
// CHECK-NOT:     par.for
// CHECK:         par.threads
// CHECK:         par.for %{{.*}} on host
// CHECK:         scf.for
// CHECK:         par.for
// CHECK:         scf.for
// CHECK:         memref.load %xs
// CHECK:         par.for %m on host
// CHECK:         scf.for
// CHECK:         memref.load %ys
// CHECK:         memref.store %{{.*}}, %ys
// CHECK:         else
// CHECK-NEXT:    par.for %m on host attributes {cpu.settled}
// CHECK-NOT:     par.threads
func.func @columns(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %s = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %row = arith.muli %j, %stride : index
      %at = arith.addi %row, %i : index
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

// The totals start from the biases, and there are no bands to join.
// CHECK-LABEL: func.func @in_order(
// CHECK:         par.for %m on host
// CHECK:         memref.load %ys
// CHECK:         par.threads
//                A narrow tile takes four columns abreast.
// CHECK-COUNT-4: memref.load %xs
// CHECK:         else
// CHECK:         memref.load %xs
// CHECK-NEXT:    arith.addf
// CHECK-NOT:     arith.addf
// CHECK:         else
func.func @in_order(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %y = scf.for %j = %c1 to %n step %c1 iter_args(%s = %bias) -> (f32) {
      %row = arith.muli %j, %stride : index
      %at = arith.addi %row, %i : index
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

// CHECK-LABEL: func.func @rows(
// CHECK-NOT:     scf.if
func.func @rows(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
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

// CHECK-LABEL: func.func @triangle(
// CHECK-NOT:     scf.if
func.func @triangle(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %s = par.reduce commutative %i neutral(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %row = arith.muli %j, %stride : index
      %at = arith.addi %row, %i : index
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

// CHECK-LABEL: func.func @writes(
// CHECK-NOT:     scf.if
func.func @writes(%xs: memref<?xf32>, %ys: memref<?xf32>, %m: index, %n: index, %stride: index) {
  %c1 = arith.constant 1 : index
  par.for %m on host {
  ^bb0(%i: index):
    %bias = memref.load %ys[%i] : memref<?xf32>
    %y = scf.for %j = %c1 to %n step %c1 iter_args(%s = %bias) -> (f32) {
      %row = arith.muli %j, %stride : index
      %at = arith.addi %row, %i : index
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
