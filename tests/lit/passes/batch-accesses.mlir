// RUN: gpu-opt %s -p batch-accesses --split-input-file | filecheck %s

// CHECK-LABEL: func.func @scatter(
// CHECK:         scf.for %[[FIRST:.*]] = %thread to %[[WHOLE:[^ ]*]]
// CHECK:           simd.is_aligned 4, %xs[%[[FIRST]]]
// CHECK:           simd.copy 4, %xs
// CHECK:           simd.copy 1, %xs
// CHECK:           arith.index_cast
// CHECK:           llvmx.unroll
// CHECK:           check.that
// CHECK-NEXT:      llvmx.unroll
// CHECK:           memref.store %{{.*}}, %ys
// CHECK-NEXT:      llvmx.unroll
// CHECK:         scf.for %j = %[[WHOLE]] to %n
// CHECK-NEXT:      memref.load %xs[%j]
func.func @scatter(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %thread to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      %at = arith.index_cast %x : i32 to index
      %ok = arith.cmpi ult, %at, %n : index
      check.that %ok, "out of range"
      memref.store %x, %ys[%at] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @same_addresses(
// CHECK:         simd.is_aligned 4, %xs
// CHECK:         scf.for
// CHECK-NOT:       simd.is_aligned
// CHECK:           simd.copy 4, %xs
// CHECK-NOT:       simd.copy
func.func @same_addresses(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      %at = arith.index_cast %x : i32 to index
      %ok = arith.cmpi ult, %at, %n : index
      check.that %ok, "out of range"
      memref.store %x, %ys[%at] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @strided(
// CHECK-NOT:     simd.
// CHECK:         memref.alloca() : memref<16xi32>
// CHECK:         %[[X:.*]] = memref.load %xs
// CHECK-NEXT:    memref.store %[[X]]
// CHECK-NEXT:    llvmx.unroll
func.func @strided(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %from = arith.muli %j, %thread : index
      %x = memref.load %xs[%from] : memref<?xi32>
      memref.store %x, %ys[%from] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @reads_its_stores(
// CHECK:         %[[OLD:.*]] = memref.load %ys
// CHECK-NEXT:    %[[SUM:.*]] = arith.addi %[[OLD]]
// CHECK-NEXT:    memref.store %[[SUM]], %ys
// CHECK:         scf.for %j =
func.func @reads_its_stores(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      %y = memref.load %ys[%thread] : memref<?xi32>
      %sum = arith.addi %y, %x : i32
      memref.store %sum, %ys[%thread] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @carries_an_index(
// CHECK:         check.that
// CHECK-NEXT:    memref.store %{{.*}}, %ys
// CHECK:         scf.for %j =
func.func @carries_an_index(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    %last = scf.for %j = %c0 to %n step %c1 iter_args(%old = %c0) -> (index) {
      %x = memref.load %xs[%j] : memref<?xi32>
      %at = arith.index_cast %x : i32 to index
      %ok = arith.cmpi ult, %at, %n : index
      check.that %ok, "out of range"
      memref.store %x, %ys[%at] : memref<?xi32>
      scf.yield %at : index
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @checked_load(
// CHECK-NOT:     gpu.batched
func.func @checked_load(%in: !place.buffer<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %ok = arith.cmpi ult, %j, %thread : index
      check.that %ok, "out of range"
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %ys[%j] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @may_overlap(
// CHECK-NOT:     gpu.batched
func.func @may_overlap(%in: !place.buffer<i32>, %n: index, %other: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = place.alloc %n : !place.buffer<i32>
  %xs = place.acquire read %in in device : !place.buffer<i32> -> memref<?xi32>
  %ys = place.acquire readwrite %out in device : !place.buffer<i32> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %other[%thread] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// Two handles to records may be to one buffer.
// CHECK-LABEL: func.func @one_kind(
// CHECK-NOT:     gpu.batched
func.func @one_kind(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %xs = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
  %ys = place.acquire readwrite "x" %w in device : !place.buffer<none> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %ys[%thread] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @two_kinds(
// CHECK:         simd.copy 4, %xs
func.func @two_kinds(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %xs = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
  %ys = place.acquire readwrite "y" %w in device : !place.buffer<none> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    scf.for %j = %c0 to %n step %c1 {
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %ys[%thread] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @independent_iterations(
// CHECK:         simd.copy 4, %xs
func.func @independent_iterations(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %xs = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
  %ys = place.acquire readwrite "x" %w in device : !place.buffer<none> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    par.for %n {
    ^bb0(%j: index):
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %ys[%j] : memref<?xi32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @stored_earlier_in_the_iteration(
// CHECK-NOT:     simd.copy
func.func @stored_earlier_in_the_iteration(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %xs = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
  %ys = place.acquire readwrite "x" %w in device : !place.buffer<none> -> memref<?xi32>
  par.for %n on device {
  ^bb0(%thread: index):
    par.for %n {
    ^bb0(%j: index):
      %zero = arith.constant 0 : i32
      memref.store %zero, %ys[%j] : memref<?xi32>
      %x = memref.load %xs[%j] : memref<?xi32>
      memref.store %x, %ys[%j] : memref<?xi32>
      par.yield
    }
    par.yield
  }
  func.return
}
