// RUN: gpu-opt %s -p 'unroll-short-rows{on_device=true},unroll-short-rows,unroll-short-rows' --split-input-file | filecheck %s

// The second loop finds the row in registers.
// CHECK-LABEL: func.func @on_host(
// CHECK:         scf.if
// CHECK-COUNT-4:   memref.load %xs
// CHECK-NOT:       memref.load
// CHECK-COUNT-4:   memref.store
// CHECK:         else
// CHECK-COUNT-8:   memref.load %xs
// CHECK:         else
// CHECK-NEXT:      par.for %m on host attributes {teams.long_rows}
// CHECK-NOT:     scf.if
func.func @on_host(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in host : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in host : !place.buffer<f32> -> memref<?xf32>
  par.for %m on host {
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

// CHECK-LABEL: func.func @on_device(
// CHECK:         simd.is_aligned 4, %xs
// CHECK:         simd.copy 4, %xs
// CHECK:         else
// CHECK-COUNT-4:   memref.load %xs
func.func @on_device(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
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

// The host cannot tell how long they are.
// CHECK-LABEL: func.func @uneven(
// CHECK-NOT:     scf.if
func.func @uneven(%from: !place.buffer<f32>, %lengths: memref<?xindex>, %m: index, %n: index) {
  %zero = arith.constant 0.0 : f32
  %to = place.alloc %m : !place.buffer<f32>
  %xs = place.acquire read %from in host : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %to in host : !place.buffer<f32> -> memref<?xf32>
  par.for %m on host {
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
    par.for %length {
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
