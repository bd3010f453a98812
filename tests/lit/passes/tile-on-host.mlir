// RUN: gpu-opt %s -p 'tile-on-host{vector_bytes=32 cache_bytes=131072},tile-on-host' --split-input-file | filecheck %s

// Six rows by two vectors leave four registers for the operands.
// CHECK-LABEL: func.func @product(
// CHECK:         par.for %{{.*}} on host attributes {cpu.settled}
// CHECK:           memref.load %b
// CHECK:           memref.load %a
// CHECK-COUNT-6:   arith.mulf
// CHECK-NOT:       arith.mulf
// CHECK:           llvmx.lanes = 16
// CHECK:           memref.store %{{.*}}, %c[
// CHECK:         par.for %m on host attributes {tiling.untiled}
func.func @product(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index, %terms: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on host {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %sum = par.reduce commutative %terms neutral(%zero : f32) -> f32 {
      ^bb0(%k: index):
        %row = arith.muli %i, %terms : index
        %ik = arith.addi %row, %k : index
        %line = arith.muli %k, %n : index
        %kj = arith.addi %line, %j : index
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

// CHECK-LABEL: func.func @all_pairs(
// CHECK:         llvmx.lanes = 16
func.func @all_pairs(%xs: memref<?xf32>, %ys: memref<?xf32>, %n: index) {
  %zero = arith.constant 0.0 : f32
  par.for %n on host {
  ^bb0(%i: index):
    %own = memref.load %xs[%i] : memref<?xf32>
    %sum = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %other = memref.load %xs[%k] : memref<?xf32>
      %gap = arith.subf %other, %own : f32
      par.yield %gap : f32
    } combine {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      par.yield %lr : f32
    }
    memref.store %sum, %ys[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @transpose(
// CHECK:         memref.alloca() : memref<12289xf32>
// CHECK:         par.for %m on host attributes {tiling.untiled}
func.func @transpose(%a: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index) {
  par.for %m on host {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %line = arith.muli %j, %m : index
      %ji = arith.addi %line, %i : index
      %top = arith.muli %i, %n : index
      %ij = arith.addi %top, %j : index
      %x = memref.load %a[%ji] : memref<?xf32>
      memref.store %x, %c[%ij] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// Each point has its own left values.
// CHECK-LABEL: func.func @no_reuse(
// CHECK-NOT:     scf.if
func.func @no_reuse(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index, %terms: index) {
  %zero = arith.constant 0.0 : f32
  par.for %m on host {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %sum = par.reduce commutative %terms neutral(%zero : f32) -> f32 {
      ^bb0(%k: index):
        %row = arith.muli %i, %terms : index
        %ik = arith.addi %row, %k : index
        %line = arith.muli %k, %n : index
        %kj = arith.addi %line, %j : index
        %ijk = arith.addi %ik, %j : index
        %x = memref.load %a[%ijk] : memref<?xf32>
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
