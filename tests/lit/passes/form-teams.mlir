// RUN: gpu-opt %s -p form-teams,form-teams --split-input-file | filecheck %s

// A few long rows take a launch for each inner loop, and the second combines the parts' totals.
// CHECK-LABEL: func.func @normalize(
// CHECK:         scf.if
// CHECK:           par.for %{{.*}} on device
// CHECK-NEXT:      ^bb
// CHECK-NEXT:        simt.team
// CHECK:             par.reduce
// CHECK:           par.for %{{.*}} on device
// CHECK:             par.reduce commutative %parts
// CHECK:             arith.divf
// CHECK:         else
// CHECK-NEXT:      par.for %m on device
// CHECK-NEXT:      ^bb
// CHECK-NEXT:        simt.team
// CHECK-NOT:         simt.team
func.func @normalize(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in device : !place.buffer<f32> -> memref<?xf32>
  par.for %m on device {
  ^bb0(%i: index):
    %start = arith.muli %i, %n : index
    %sum = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
    } combine {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      par.yield %lr : f32
    }
    par.for %n {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      %y = arith.divf %x, %sum : f32
      memref.store %y, %ys[%at] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @uneven(
// CHECK:         par.reduce commutative %m on device
// CHECK:           memref.load %lengths
// CHECK:         par.for %m on device
// CHECK:           simt.team
func.func @uneven(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in device : !place.buffer<f32> -> memref<?xf32>
  par.for %m on device {
  ^bb0(%i: index):
    %start = arith.muli %i, %n : index
    %length = memref.load %lengths[%i] : memref<?xindex>
    %sum = par.reduce commutative %length neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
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

// CHECK-LABEL: func.func @in_order(
// CHECK:         simt.team
func.func @in_order(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in device : !place.buffer<f32> -> memref<?xf32>
  par.for %m on device {
  ^bb0(%i: index):
    %start = arith.muli %i, %n : index
    %sum = par.reduce %n neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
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

// These are for share-reductions.
// CHECK-LABEL: func.func @plain_sums(
// CHECK-NOT:     simt.team
func.func @plain_sums(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in device : !place.buffer<f32> -> memref<?xf32>
  par.for %m on device {
  ^bb0(%i: index):
    %start = arith.muli %i, %n : index
    %sum = par.reduce commutative %n neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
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

// Its teams would meet at different steps.
// CHECK-LABEL: func.func @uneven_in_order(
// CHECK-NOT:     simt.team
func.func @uneven_in_order(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in device : !place.buffer<f32> -> memref<?xf32>
  par.for %m on device {
  ^bb0(%i: index):
    %start = arith.muli %i, %n : index
    %length = memref.load %lengths[%i] : memref<?xindex>
    %sum = par.reduce %length neutral(%zero : f32) -> f32 {
    ^bb0(%k: index):
      %at = arith.addi %start, %k : index
      %x = memref.load %xs[%at] : memref<?xf32>
      par.yield %x : f32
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
