// RUN: gpu-opt %s -p tile-on-device,tile-on-device --split-input-file | filecheck %s

// CHECK-LABEL: func.func @matrices(
// CHECK:         gpu.launch_func {{.*}}@product
// CHECK:         else
// CHECK:           gpu.launch_func {{.*}}@product_1
// CHECK:           else
// CHECK-NEXT:        par.for %m on device attributes {tiling.untiled}
// CHECK-NOT:     gpu.launch_func
// CHECK:       gpu.func @product(
// CHECK:         %totals = memref.alloca() : memref<64xf32>
// CHECK:         gpu.barrier
// CHECK:         simd.copy 4
// CHECK:       gpu.func @product_1(
// CHECK:         %totals = memref.alloca() : memref<16xf32>
func.func @matrices(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index, %terms: index) {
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
// CHECK:         gpu.launch_func
// CHECK:       gpu.func @product(
// CHECK:         %held = memref.alloca() : memref<1xf32>
func.func @all_pairs(%xs: memref<?xf32>, %ys: memref<?xf32>, %n: index) {
  %zero = arith.constant 0.0 : f32
  par.for %n on device {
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

// CHECK-LABEL: func.func @turned(
// CHECK:       gpu.func @transpose
// CHECK:         memref.store %{{.*}}, %tile
// CHECK:         gpu.barrier
// CHECK:         memref.load %tile
func.func @turned(%a: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index) {
  par.for %m on device {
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

// It goes along the rows on both sides.
// CHECK-LABEL: func.func @copy(
// CHECK-NOT:     scf.if
func.func @copy(%a: memref<?xf32>, %c: memref<?xf32>, %m: index, %n: index) {
  par.for %m on device {
  ^bb0(%i: index):
    par.for %n {
    ^bb0(%j: index):
      %line = arith.muli %j, %m : index
      %ji = arith.addi %line, %i : index
      %top = arith.muli %i, %n : index
      %ij = arith.addi %top, %j : index
      %x = memref.load %a[%ij] : memref<?xf32>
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

// -----

// A load cannot go ahead of its check.
// CHECK-LABEL: func.func @checked(
// CHECK-NOT:     scf.if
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
