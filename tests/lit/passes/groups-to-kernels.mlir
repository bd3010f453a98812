// RUN: gpu-opt %s -p groups-to-kernels --split-input-file --verify-diagnostics | filecheck %s
// RUN: gpu-opt %s -p 'groups-to-kernels{threads=64 votes=false}' --split-input-file --verify-diagnostics | filecheck %s --check-prefix=SMALL

// Two arguments of an entry are distinct, but only the one that is read stays so over a barrier.
// CHECK-LABEL: func.func @fixed(
// CHECK-NOT:     scf.for
// CHECK:         gpu.launch_func {{.*}} blocks in (%n, {{.*}}) threads in (%c128, {{.*}}) args(%xs : {{.*}}, %ys : {{.*}})
// CHECK:         gpu.func
// CHECK-SAME:    gpu.known_block_size = array<i32: 128, 1, 1>
// CHECK-SAME:    llvmx.distinct = array<i32: 0>, llvmx.read_only = array<i32: 0>
// CHECK:           %t = memref.alloca() : memref<128xf32, 3 : i32>
// CHECK:           gpu.barrier
// CHECK:           par.any
// SMALL-LABEL: func.func @fixed(
// SMALL:         gpu.func @groups(
// SMALL-NOT:     gpu.known_block_size
// SMALL:         llvmx.distinct
// SMALL-NOT:     par.any
// SMALL:         gpu.return
func.func @fixed(%x: !place.buffer<f32>, %m: index, %y: !place.buffer<f32>, %n: index, %c: i1) attributes {fn.signature = #fn.signature<"fixed", ["x", "y", "c"], (!fa.array<f32>, !fa.array<f32>, i1) -> (), loc(unknown)>} {
  %c128 = arith.constant 128 : index
  %xs = place.acquire read %x in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire write %y in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%c128) on device {
  ^bb0(%group: index, %item: index):
    %t = par.local %c128 : memref<?xf32, 3 : i32>
    %v = memref.load %xs[%item] : memref<?xf32>
    memref.store %v, %t[%item] : memref<?xf32, 3 : i32>
    par.barrier
    memref.store %v, %ys[%item] : memref<?xf32>
    %true = arith.constant true
    %some = par.any %true
    par.yield
  }
  func.return
}

// -----

// A high grid takes several launches. The large array and the one of unknown length are dynamic.
// CHECK-LABEL: func.func @open(
// CHECK:         check.that
// CHECK:         scf.for
// CHECK:           gpu.launch_func
// CHECK:         gpu.func
// CHECK-NOT:     gpu.known_block_size
// CHECK:         llvmx.distinct
// CHECK-DAG:       %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-DAG:       %[[END:.*]] = arith.constant 80000 : index
// CHECK:           %unknown = simt.shared %[[END]] : memref<?xi8, 3 : i32>
// CHECK-NEXT:      %large = simt.shared %[[ZERO]] : memref<?xf64, 3 : i32>
// CHECK-NEXT:      %small = memref.alloca() : memref<8xi32, 3 : i32>
func.func @open(%n: index, %m: index) {
  %few = arith.constant 3 : index
  %many = arith.constant 10000 : index
  par.groups(%n, %m) of(%m, %n) on device {
  ^bb0(%gx: index, %gy: index, %x: index, %y: index):
    %unknown = par.local %n : memref<?xi8, 3 : i32>
    %large = par.local %many : memref<?xf64, 3 : i32>
    %small = par.local %few : memref<?xi32, 3 : i32>
    par.yield
  }
  func.return
}

// -----

// One array that is seen as two types is neither distinct nor read-only.
// CHECK-LABEL: func.func @punned(
// CHECK:         llvmx.distinct = array<i32>, llvmx.read_only = array<i32>
func.func @punned(%x: !place.buffer<f32>, %n: index) {
  %read = place.acquire read %x in device : !place.buffer<f32> -> memref<?xf32>
  %written = place.acquire readwrite %x in device : !place.buffer<f32> -> memref<?xf32>
  %bits = place.window %written[%n] : memref<?xf32> -> memref<?xi32>
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    %zero = arith.constant 0 : i32
    memref.store %zero, %bits[%item] : memref<?xi32>
    %v = memref.load %read[%item] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK-NEXT:    par.groups
func.func @on_the_host(%n: index) {
  par.groups(%n) of(%n) on host {
  ^bb0(%group: index, %item: index):
    par.yield
  }
  func.return
}

// -----

func.func @own_length(%n: index) {
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    // expected-error @below {{the length of a local array must come from outside the groups}}
    %t = par.local %item : memref<?xf32, 3 : i32>
    par.yield
  }
  func.return
}

// -----

// These buffers may be one, and either may be the one that is written.
// CHECK-LABEL: func.func @chosen(
// CHECK:         llvmx.distinct = array<i32>, llvmx.read_only = array<i32>
func.func @chosen(%x: !place.buffer<f32>, %y: !place.buffer<f32>, %n: index, %c: i1) {
  %xs = place.acquire readwrite %x in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire readwrite %y in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    %either = arith.select %c, %xs, %ys : memref<?xf32>
    %v = memref.load %ys[%item] : memref<?xf32>
    memref.store %v, %either[%item] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// Floats are written as integers, through a choice between windows.
// CHECK-LABEL: func.func @chosen_as_another_type(
// CHECK:         llvmx.distinct = array<i32>, llvmx.read_only = array<i32>
func.func @chosen_as_another_type(%x: !place.buffer<f32>, %y: !place.buffer<f32>, %n: index, %c: i1, %v: i32) {
  %xs = place.acquire readwrite %x in device : !place.buffer<f32> -> memref<?xf32>
  %ys = place.acquire readwrite %y in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    %one = place.window %xs[%item] : memref<?xf32> -> memref<?xi32>
    %other = place.window %ys[%item] : memref<?xf32> -> memref<?xi32>
    %either = arith.select %c, %one, %other : memref<?xi32>
    memref.store %v, %either[%group] : memref<?xi32>
    par.yield
  }
  func.return
}
