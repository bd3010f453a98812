// RUN: gpu-opt %s -p foresee-products --split-input-file | filecheck %s

// CHECK-LABEL: func.func @checked(
// CHECK:         par.for %m on device attributes {check.foresee}
// CHECK-NOT:     on device
func.func @checked(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index, %terms: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on device {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %sum = par.reduce commutative %terms neutral(%zero : f32) -> f32 {
      ^bb0(%k: index):
        %row = arith.muli %i, %terms : index
        %ik = arith.addi %row, %k : index
        %line = arith.muli %k, %n : index
        %kj = arith.addi %line, %j : index
        %inside = arith.cmpi ult, %ik, %m : index
        check.that %inside, "out of range"
        %x = memref.load %a[%ik] : memref<?xf32>
        %y = memref.load %b[%kj] : memref<?xf32>
        %xy = arith.mulf %x, %y : f32
        par.yield %xy : f32
      } combine {
      ^bb0(%l: f32, %r: f32):
        %lr = arith.addf %l, %r : f32
        par.yield %lr : f32
      }
      %top = arith.muli %i, %n : index
      %ij = arith.addi %top, %j : index
      memref.store %sum, %c[%ij] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// No test before the nest can tell what it will load.
// CHECK-LABEL: func.func @checks_a_load(
// CHECK-NOT:     check.foresee
func.func @checks_a_load(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index, %terms: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on device {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %sum = par.reduce commutative %terms neutral(%zero : f32) -> f32 {
      ^bb0(%k: index):
        %row = arith.muli %i, %terms : index
        %ik = arith.addi %row, %k : index
        %line = arith.muli %k, %n : index
        %kj = arith.addi %line, %j : index
        %flag = memref.load %a[%ik] : memref<?xf32>
        %inside = arith.cmpf ogt, %flag, %zero : f32
        check.that %inside, "out of range"
        %x = memref.load %a[%ik] : memref<?xf32>
        %y = memref.load %b[%kj] : memref<?xf32>
        %xy = arith.mulf %x, %y : f32
        par.yield %xy : f32
      } combine {
      ^bb0(%l: f32, %r: f32):
        %lr = arith.addf %l, %r : f32
        par.yield %lr : f32
      }
      %top = arith.muli %i, %n : index
      %ij = arith.addi %top, %j : index
      memref.store %sum, %c[%ij] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
