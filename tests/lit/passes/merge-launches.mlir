// RUN: gpu-opt %s -p par-to-kernels,merge-launches --split-input-file | filecheck %s

// CHECK-LABEL: func.func @independent(
// CHECK:         gpu.launch_func
// CHECK-SAME:    @kernels::@maps
// CHECK-NEXT:    place.release %a
// CHECK-NEXT:    place.release %spare
// CHECK-NOT:     gpu.launch_func
// CHECK:         gpu.func @maps(
// CHECK-NOT:     gpu.func
func.func @independent(%given: !place.buffer<i32>, %spare: !place.buffer<i32>, %n: index, %flag: i1) {
  %a = place.alloc %n : !place.buffer<i32>
  %b = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %given in device : !place.buffer<i32> -> memref<?xi32>
  %as = place.acquire write %a in device : !place.buffer<i32> -> memref<?xi32>
  %bs = place.acquire write %b in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %as[%i] : memref<?xi32>
    par.yield
  }
  place.release %a : !place.buffer<i32>
  place.release %spare : !place.buffer<i32>
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %bs[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @dependent(
// CHECK:         @kernels::@map
// CHECK:         @kernels::@map
// CHECK-NOT:     maps
func.func @dependent(%given: !place.buffer<i32>, %n: index, %flag: i1) {
  %a = place.alloc %n : !place.buffer<i32>
  %b = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %given in device : !place.buffer<i32> -> memref<?xi32>
  %as = place.acquire write %a in device : !place.buffer<i32> -> memref<?xi32>
  %bs = place.acquire write %b in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %as[%i] : memref<?xi32>
    par.yield
  }
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %as[%i] : memref<?xi32>
    memref.store %x, %bs[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @host_looks(
// CHECK:         @kernels::@map
// CHECK:         @kernels::@map
// CHECK-NOT:     maps
func.func @host_looks(%given: !place.buffer<i32>, %n: index, %flag: i1) {
  %a = place.alloc %n : !place.buffer<i32>
  %b = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %given in device : !place.buffer<i32> -> memref<?xi32>
  %as = place.acquire write %a in device : !place.buffer<i32> -> memref<?xi32>
  %bs = place.acquire write %b in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %as[%i] : memref<?xi32>
    par.yield
  }
  %y = place.peek %a[%n] : !place.buffer<i32> -> i32
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %bs[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// The second might fault sooner.
// CHECK-LABEL: func.func @first_faults(
// CHECK:         @kernels::@map
// CHECK:         @kernels::@map
// CHECK-NOT:     maps
func.func @first_faults(%given: !place.buffer<i32>, %n: index, %flag: i1) {
  %a = place.alloc %n : !place.buffer<i32>
  %b = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %given in device : !place.buffer<i32> -> memref<?xi32>
  %as = place.acquire write %a in device : !place.buffer<i32> -> memref<?xi32>
  %bs = place.acquire write %b in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%i: index):
    check.that %flag, "no"
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %as[%i] : memref<?xi32>
    par.yield
  }
  par.for %n on device {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %x, %bs[%i] : memref<?xi32>
    par.yield
  }
  func.return
}
