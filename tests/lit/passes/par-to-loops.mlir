// RUN: gpu-opt %s -p par-to-loops --split-input-file | filecheck %s

// CHECK-LABEL: func.func @map(
// CHECK:         scf.for %[[I:.*]] = %{{.*}} to %n
// CHECK-NEXT:    memref.load %xs[%[[I]]]
// CHECK-NEXT:    %[[Y:.*]] = arith.muli
// CHECK-NEXT:    memref.store %[[Y]], %ys[%[[I]]]
func.func @map(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index) {
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    %y = arith.muli %x, %x : i32
    memref.store %y, %ys[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @sum(
// CHECK:         %[[SUM:.*]] = scf.for {{.*}} iter_args(%[[TOTAL:.*]] = %zero)
// CHECK-NEXT:    %[[X:.*]] = memref.load
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addi %[[TOTAL]], %[[X]]
// CHECK-NEXT:    scf.yield %[[NEXT]]
// CHECK:         func.return %[[SUM]]
func.func @sum(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce commutative %n neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @prefixes(
// CHECK:         scf.for {{.*}} iter_args(%[[COUNT:\w+]] = %{{\w+}}, %[[TOTAL:\w+]] = %zero)
// CHECK:         %[[NEXT:.*]] = arith.addi %[[TOTAL]],
// CHECK-NEXT:    memref.store %[[NEXT]], %ys[%[[COUNT]]]
func.func @prefixes(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) {
  %count = par.scan %n neutral(%zero : i32) fields [0] into(%ys : memref<?xi32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    par.yield %c : i32
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @positives(
// CHECK:         %[[KEPT:.*]] = scf.for {{.*}} iter_args(%[[COUNT:\w+]] =
// CHECK:         %[[KEEP:.*]] = arith.cmpi sgt
// CHECK-NEXT:    scf.if %[[KEEP]]
// CHECK-NEXT:    memref.store %{{.*}}, %ys[%[[COUNT]]]
// CHECK:         else
// CHECK-NEXT:    scf.yield %[[COUNT]]
// CHECK:         func.return %[[KEPT]]
func.func @positives(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) -> index {
  %count = par.compact %n into(%ys : memref<?xi32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    %keep = arith.cmpi sgt, %x, %zero : i32
    par.yield_if %keep, %x : i32
  }
  func.return %count : index
}

// -----

// CHECK-LABEL: func.func @tally(
// CHECK:         scf.for %[[KEY:.*]] = %{{.*}} to %n
// CHECK-NEXT:    %[[FITS:.*]] = arith.cmpi ult, %[[KEY]], %bins
// CHECK-NEXT:    scf.if %[[FITS]]
// CHECK:         memref.store %{{.*}}, %counts[%[[KEY]]]
func.func @tally(%counts: memref<?xi32>, %n: index, %bins: index) {
  par.histogram %n bins %bins into(%counts : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %i : index
  }
  func.return
}

// -----

// LLVM may vectorise a float sum only if it is allowed to regroup it.
// CHECK-LABEL: func.func @float_sum(
// CHECK:         arith.addf {{.*}} fastmath<reassoc>
func.func @float_sum(%n: index, %x: f32, %zero: f32) -> f32 {
  %r = par.reduce commutative %n neutral(%zero : f32) -> f32 {
  ^bb0(%i: index):
    par.yield %x : f32
  } combine {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    par.yield %c : f32
  }
  func.return %r : f32
}

// -----

// CHECK-LABEL: func.func @chunks(
// CHECK-NEXT:    par.chunks %n
func.func @chunks(%n: index) {
  par.chunks %n { ^bb0(%i: index): par.yield }
  func.return
}
