// RUN: gpu-opt %s -p fuse-siblings --split-input-file | filecheck %s

// CHECK-LABEL: func.func @two_maps(
// CHECK:         par.for
// CHECK:           memref.load
// CHECK-NOT:       memref.load
// CHECK:           memref.store %{{.*}}, %ys_m
// CHECK-NEXT:      memref.store %{{.*}}, %zs_m
// CHECK-NOT:     par.for
func.func @two_maps(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>, !place.buffer<f32>) {
  %ys = place.alloc %n : !place.buffer<f32>
  %ys_m = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %ys_m[%i] : memref<?xf32>
    par.yield
  }
  %zs = place.alloc %n : !place.buffer<f32>
  %zs_m = place.acquire write %zs : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = arith.negf %x : f32
    memref.store %y, %zs_m[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys, %zs : !place.buffer<f32>, !place.buffer<f32>
}

// -----

// CHECK-LABEL: func.func @kept_and_summed(
// CHECK-NOT:     par.for
// CHECK:         par.reduce
// CHECK:           %[[Y:.*]] = math.exp
// CHECK-NEXT:      memref.store %[[Y]], %ys_m
// CHECK-NEXT:      par.yield %[[Y]]
func.func @kept_and_summed(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>, f32) {
  %ys = place.alloc %n : !place.buffer<f32>
  %ys_m = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %ys_m[%i] : memref<?xf32>
    par.yield
  }
  %sum = par.reduce commutative %n neutral(%zero : f32) -> f32 {
  ^bb0(%k: index):
    %from = place.acquire read %ys : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%k] : memref<?xf32>
    par.yield %x : f32
  } combine {
  ^bb0(%l: f32, %r: f32):
    %lr = arith.addf %l, %r : f32
    par.yield %lr : f32
  }
  func.return %ys, %sum : !place.buffer<f32>, f32
}

// -----

// CHECK-LABEL: func.func @needs_the_total(
// CHECK:         par.reduce
// CHECK:         par.for
func.func @needs_the_total(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>) {
  %sum = par.reduce commutative %n neutral(%zero : f32) -> f32 {
  ^bb0(%k: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%k] : memref<?xf32>
    par.yield %x : f32
  } combine {
  ^bb0(%l: f32, %r: f32):
    %lr = arith.addf %l, %r : f32
    par.yield %lr : f32
  }
  %ys = place.alloc %n : !place.buffer<f32>
  %ys_m = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = arith.divf %x, %sum : f32
    memref.store %y, %ys_m[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys : !place.buffer<f32>
}

// -----

// CHECK-LABEL: func.func @reads_another_element(
// CHECK-COUNT-2: par.for
func.func @reads_another_element(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>, !place.buffer<f32>) {
  %ys = place.alloc %n : !place.buffer<f32>
  %ys_m = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %ys_m[%i] : memref<?xf32>
    par.yield
  }
  %zs = place.alloc %n : !place.buffer<f32>
  %zs_m = place.acquire write %zs : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %mirror = arith.subi %n, %i : index
    %from = place.acquire read %ys : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%mirror] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %zs_m[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys, %zs : !place.buffer<f32>, !place.buffer<f32>
}

// -----

// In records, one index names different fields at different types.
// CHECK-LABEL: func.func @fields(
// CHECK:         par.reduce
// CHECK:           memref.load %narrow
// CHECK:           memref.load %wide
func.func @fields(%s: !place.buffer<none>, %n: index) -> (i32, i64) {
  %narrow = place.acquire read "a" %s : !place.buffer<none> -> memref<?xi32>
  %wide = place.acquire read "b" %s : !place.buffer<none> -> memref<?xi64>
  %none = arith.constant 0 : i32
  %nothing = arith.constant 0 : i64
  %a = par.reduce %n neutral(%none : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %narrow[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%p: i32, %q: i32):
    %sum = arith.addi %p, %q : i32
    par.yield %sum : i32
  }
  %b = par.reduce %n neutral(%nothing : i64) -> i64 {
  ^bb0(%i: index):
    %x = memref.load %wide[%i] : memref<?xi64>
    par.yield %x : i64
  } combine {
  ^bb0(%p: i64, %q: i64):
    %sum = arith.addi %p, %q : i64
    par.yield %sum : i64
  }
  func.return %a, %b : i32, i64
}
