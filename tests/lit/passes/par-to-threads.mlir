// RUN: gpu-opt %s -p par-to-threads --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @map(
// CHECK:         par.chunks
// CHECK:         scf.for
// CHECK:         memref.load %xs
// CHECK:         arith.muli
// CHECK:         simd.stream {{.*}} to %ys
func.func @map(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index) {
  par.for %n on host {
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
// CHECK:         %[[BUFFER:.*]] = place.alloc
// CHECK:         %[[PARTS:.*]] = place.acquire readwrite %[[BUFFER]] in host
// CHECK:         par.chunks
// CHECK:         memref.load %xs
// CHECK:         memref.store %{{.*}}, %[[PARTS]][
// CHECK:         %[[SUM:.*]] = scf.for {{.*}} = %zero)
// CHECK:         memref.load %[[PARTS]][
// CHECK:         place.release %[[BUFFER]]
// CHECK:         func.return %[[SUM]]
func.func @sum(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce commutative %n on host neutral(%zero : i32) -> i32 {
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
// CHECK:         par.chunks
// CHECK-DAG:     par.ordered
// CHECK-DAG:     simd.scan {{.*}}"arith.addi"
// CHECK:         func.return
func.func @prefixes(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) {
  %count = par.scan %n on host neutral(%zero : i32) fields [0] into(%ys : memref<?xi32>) {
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
// CHECK:         par.chunks
// CHECK-DAG:     simd.compress
// CHECK-DAG:     par.ordered
// CHECK:         func.return
func.func @positives(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) -> index {
  %count = par.compact %n on host into(%ys : memref<?xi32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    %keep = arith.cmpi sgt, %x, %zero : i32
    par.yield_if %keep, %x : i32
  }
  func.return %count : index
}

// -----

// CHECK-LABEL: func.func @tally(
// CHECK:         par.chunks
// CHECK:         %[[OWN:.*]] = place.alloc zeroed %bins
// CHECK-NOT:     %counts
// CHECK:         par.ordered
// CHECK:         memref.store %{{.*}}, %counts[
// CHECK:         place.release %[[OWN]]
func.func @tally(%counts: memref<?xi32>, %n: index, %bins: index) {
  par.histogram %n on host bins %bins into(%counts : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %i : index
  }
  func.return
}

// -----

// An early exit would keep the loop from vectorising, so the check fails in earnest only after it.
// CHECK-LABEL: func.func @checked(
// CHECK:         par.chunks
// CHECK:         check.guard quiet
// CHECK:         check.that %{{.*}}, "too large"
// CHECK:         scf.if
// CHECK:         check.that %{{.*}}, "too large"
func.func @checked(%output: !place.buffer<index>, %n: index, %limit: index) {
  %ys = place.acquire write %output in host : !place.buffer<index> -> memref<?xindex>
  par.for %n on host {
  ^bb0(%i: index):
    %ok = arith.cmpi ult, %i, %limit : index
    check.that %ok, "too large"
    memref.store %i, %ys[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// Here the check may be all that keeps the store inside the array.
// CHECK-LABEL: func.func @checked_update(
// CHECK:         par.chunks
// CHECK-NOT:     check.guard
// CHECK:         func.return
func.func @checked_update(%ys: memref<?xindex>, %n: index, %limit: index) {
  par.for %n on host {
  ^bb0(%i: index):
    %ok = arith.cmpi ult, %i, %limit : index
    check.that %ok, "too large"
    memref.store %i, %ys[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @not_placed(
// CHECK-NEXT:    par.for %n {
func.func @not_placed(%n: index) {
  par.for %n { ^bb0(%i: index): par.yield }
  func.return
}

// -----

func.func @on_the_device(%n: index) {
  // expected-error @below {{this loop was placed on a device, so it cannot run on CPU threads}}
  par.for %n on device { ^bb0(%i: index): par.yield }
  func.return
}
