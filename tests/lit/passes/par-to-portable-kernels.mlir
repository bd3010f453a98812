// RUN: gpu-opt %s -p par-to-portable-kernels --split-input-file --verify-diagnostics -o %t
// RUN: filecheck %s --input-file %t
// RUN: ! grep -E 'simt\.(shuffle|ballot|fence|load|store)|par\.update' %t
// RUN: gpu-opt %s -p 'par-to-portable-kernels{threads=24 local_bytes=1024}' --split-input-file --verify-diagnostics | filecheck %s --check-prefix=SMALL

// CHECK-LABEL: func.func @sum(
// CHECK:         gpu.launch_func @kernels::@reduce_spans
// CHECK:         gpu.launch_func @kernels::@reduce_totals
// CHECK:         place.peek
// CHECK:         gpu.known_block_size = array<i32: 256, 1, 1>
// CHECK:         memref.alloca() : memref<272xi32, 3 : i32>
// CHECK-COUNT-3: gpu.barrier

// The threads are rounded down to a power of two.
// SMALL-LABEL: func.func @sum(
// SMALL:         gpu.known_block_size = array<i32: 16, 1, 1>
func.func @sum(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce commutative %n on device neutral(%zero : i32) -> i32 {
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

// No loop waits: the second launch reads what the first has finished.
// CHECK-LABEL: func.func @prefixes(
// CHECK:         gpu.launch_func @kernels::@reduce_spans
// CHECK:         gpu.launch_func @kernels::@scan_spans
// CHECK-NOT:     scf.while
func.func @prefixes(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) {
  %count = par.scan %n on device neutral(%zero : i32) fields [0] into(%ys : memref<?xi32>) {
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
// CHECK-NOT:     @kernels::@map
// CHECK:         gpu.launch_func @kernels::@count_spans
// CHECK:         gpu.launch_func @kernels::@compact_spans
// CHECK:         %parked = memref.alloca() : memref<4096xi32, 3 : i32>

// The tile shrinks to fit.
// SMALL-LABEL: func.func @positives(
// SMALL:         %parked = memref.alloca() : memref<64xi32, 3 : i32>
func.func @positives(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index, %zero: i32) -> index {
  %count = par.compact %n on device into(%ys : memref<?xi32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    %keep = arith.cmpi sgt, %x, %zero : i32
    par.yield_if %keep, %x : i32
  }
  func.return %count : index
}

// -----

// A body with an effect must not run in both launches, so a map runs it first.
// CHECK-LABEL: func.func @effect(
// CHECK:         gpu.launch_func @kernels::@map{{.*}}%log
// CHECK-NOT:     %log
// CHECK:         gpu.launch_func @kernels::@count_spans
// CHECK-NOT:     %log
// CHECK:         gpu.launch_func @kernels::@compact_spans
func.func @effect(%xs: memref<?xi1>, %log: memref<?xi1>, %n: index) -> index {
  %count = par.compact %n on device into() {
  ^bb0(%i: index):
    %keep = memref.load %xs[%i] : memref<?xi1>
    memref.store %keep, %log[%i] : memref<?xi1>
    par.yield_if %keep
  }
  func.return %count : index
}

// -----

// Nor may one that two kernels could round differently.
// CHECK-LABEL: func.func @rounding(
// CHECK:         gpu.launch_func @kernels::@map
// CHECK:         arith.mulf
// CHECK:         gpu.return
// CHECK-NOT:     arith.mulf
func.func @rounding(%xs: memref<?xf32>, %n: index, %y: f32) -> index {
  %count = par.compact %n on device into() {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %square = arith.mulf %x, %x : f32
    %gap = arith.subf %square, %y : f32
    %keep = arith.cmpf ogt, %gap, %y : f32
    par.yield_if %keep
  }
  func.return %count : index
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK-NEXT:    par.for %n on host
// CHECK-NOT:     gpu.module
func.func @on_the_host(%n: index) {
  par.for %n on host { ^bb0(%i: index): par.yield }
  func.return
}
