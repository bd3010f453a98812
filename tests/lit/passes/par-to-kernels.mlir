// RUN: gpu-opt %s -p par-to-kernels --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @map(
// CHECK:         gpu.launch_func @kernels::@map
// CHECK-NOT:     gpu.launch_func
// CHECK:         gpu.module
// CHECK-NOT:     gpu.barrier
// CHECK:         simd.copy
// CHECK-NOT:     gpu.barrier
// CHECK:         gpu.return
func.func @map(%xs: memref<?xi32>, %ys: memref<?xi32>, %n: index) {
  par.for %n on device {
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
// CHECK:         gpu.launch_func @kernels::@reduce
// CHECK-NOT:     gpu.launch_func
// CHECK:         place.peek
// CHECK:         gpu.module
// CHECK-DAG:     simt.shuffle
// CHECK-DAG:     simt.fence
// CHECK-DAG:     par.update add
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

// CHECK-LABEL: func.func @prefixes(
// CHECK:         gpu.launch_func @kernels::@scan
// CHECK-NOT:     gpu.launch_func
// CHECK:         gpu.module
// CHECK-DAG:     simt.shuffle up
// CHECK-DAG:     simt.store
// CHECK-DAG:     simt.load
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
// CHECK:         gpu.launch_func @kernels::@compact
// CHECK-NOT:     gpu.launch_func
// CHECK:         place.peek
// CHECK:         gpu.module
// CHECK-DAG:     simt.store
// CHECK-DAG:     simt.load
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

// CHECK-LABEL: func.func @tally(
// CHECK:         gpu.launch_func @kernels::@histogram
// CHECK-NOT:     gpu.launch_func
// CHECK:         gpu.module
// CHECK:         memref.alloca() : memref<{{[0-9]+}}xi32, 3 : i32>
// CHECK:         gpu.barrier
// CHECK:         par.update add
func.func @tally(%counts: memref<?xi32>, %n: index, %bins: index) {
  par.histogram %n on device bins %bins into(%counts : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %i : index
  }
  func.return
}

// -----

// The callee moves to the device, and a fault in it is caught so that the kernel can go on.
// CHECK-LABEL: func.func @calls(
// CHECK-NOT:     func.func private @positive
// CHECK:         gpu.module
// CHECK:         check.guard
// CHECK:         func.call @positive
// CHECK:         func.func private @positive
func.func @calls(%n: index, %ok: i1) {
  par.for %n on device {
  ^bb0(%i: index):
    func.call @positive(%ok) : (i1) -> ()
    par.yield
  }
  func.return
}
func.func private @positive(%ok: i1) {
  check.that %ok, "negative"
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK-NEXT:    par.for %n on host
// CHECK-NOT:     gpu.{{launch_func|module}}
func.func @on_the_host(%n: index) {
  par.for %n on host { ^bb0(%i: index): par.yield }
  func.return
}

// -----

func.func @acquires(%xs: !place.buffer<i32>, %n: index) {
  // expected-error @below {{a kernel cannot acquire a buffer: run hoist-acquires first}}
  par.for %n on device {
  ^bb0(%i: index):
    %m = place.acquire read %xs in device : !place.buffer<i32> -> memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @tallied(
// CHECK:         gpu.launch_func @kernels::@tallies
// CHECK:         %tally = memref.alloca() : memref<6144xi32, 3 : i32>
// CHECK:         par.update add %tally
func.func @tallied(%keys: memref<?xindex>, %counts: memref<?xi32>, %n: index, %one: i32) {
  par.for %n on device {
  ^bb0(%i: index):
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = par.update add %counts[%key], %one : memref<?xi32>, i32 -> i32
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @reads_its_count(
// CHECK:         gpu.launch_func @kernels::@map
func.func @reads_its_count(%keys: memref<?xindex>, %counts: memref<?xi32>, %n: index, %one: i32) {
  par.for %n on device {
  ^bb0(%i: index):
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = par.update add %counts[%key], %one : memref<?xi32>, i32 -> i32
    %new = memref.load %counts[%key] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @swaps_its_count(
// CHECK:         gpu.launch_func @kernels::@map
func.func @swaps_its_count(%counts: memref<?xi32>, %n: index, %one: i32, %new: i32) {
  par.for %n on device {
  ^bb0(%i: index):
    %old = par.update add %counts[%i], %one : memref<?xi32>, i32 -> i32
    %seen = simt.compare_swap %counts[%i], %one, %new : memref<?xi32>, i32, i32 -> i32
    par.yield
  }
  func.return
}
