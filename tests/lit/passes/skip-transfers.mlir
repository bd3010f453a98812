// RUN: gpu-opt %s -p skip-transfers,skip-transfers --split-input-file | filecheck %s

// CHECK-LABEL: func.func @filled(
// CHECK:         %[[LENGTH:.*]] = place.length %ys
// CHECK:         arith.cmpi sge, %{{.*}}, %[[LENGTH]]
// CHECK:         scf.if
// CHECK-NEXT:      place.discard %ys
// CHECK-NEXT:    }
// CHECK-NEXT:    place.acquire readwrite %ys in device
func.func @filled(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    memref.store %x, %m[%i] : memref<?xf32>
    %old = memref.load %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @read_first(
// CHECK-NOT:     place.discard
func.func @read_first(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %old = memref.load %m[%i] : memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @either_way(
// CHECK:         place.discard %ys
func.func @either_way(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %c = arith.cmpi ne, %i, %n : index
    scf.if %c {
      memref.store %x, %m[%i] : memref<?xf32>
    } else {
      memref.store %x, %m[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @sometimes(
// CHECK-NOT:     place.discard
func.func @sometimes(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %c = arith.cmpi ne, %i, %n : index
    scf.if %c {
      memref.store %x, %m[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @not_linear(
// CHECK-NOT:     place.discard
func.func @not_linear(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %k = arith.muli %i, %i : index
    memref.store %x, %m[%k] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @perhaps_the_same_buffer(
// CHECK-NOT:     place.discard
func.func private @perhaps_the_same_buffer(%xs: !place.buffer<f32>, %ys: !place.buffer<f32>, %n: index, %x: f32) {
  %a = place.acquire read %xs in device : !place.buffer<f32> -> memref<?xf32>
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %old = memref.load %a[%i] : memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// The last group is cut short.
// CHECK-LABEL: func.func @groups(
// CHECK:         arith.minsi
// CHECK:         place.discard %ys
func.func @groups(%ys: !place.buffer<f32>, %n: index, %count: index, %size: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%size) on device {
  ^bb0(%group: index, %item: index):
    %first = arith.muli %group, %size : index
    %i = arith.addi %first, %item : index
    %inside = arith.cmpi slt, %i, %n : index
    scf.if %inside {
      memref.store %x, %m[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @pairs_in_a_part(
// CHECK:         place.discard %ys[%start, %length] in device
func.func @pairs_in_a_part(%ys: !place.buffer<f32>, %start: index, %length: index, %n: index, %x: f32) {
  %c1 = arith.constant 1 : index
  %m = place.acquire readwrite %ys[%start, %length] in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %view = place.window %m[%start] : memref<?xf32> -> memref<?xf32>
    %even = arith.addi %i, %i : index
    %odd = arith.addi %even, %c1 : index
    memref.store %x, %view[%even] : memref<?xf32>
    memref.store %x, %view[%odd] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @read_through_a_window(
// CHECK-NOT:     place.discard
func.func @read_through_a_window(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %m = place.acquire readwrite %ys in device : !place.buffer<f32> -> memref<?xf32>
  par.for %n on device {
  ^bb0(%i: index):
    %view = place.window %m[%n] : memref<?xf32> -> memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    %old = memref.load %view[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// On the host, only a new buffer has anything to gain.
// CHECK-LABEL: func.func @not_cleared(
// CHECK-NOT:     place.discard %old
// CHECK:         place.discard %new[%c0, %n] in host
// CHECK-NOT:     place.discard
func.func @not_cleared(%old: !place.buffer<f32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %new = place.alloc zeroed %n : !place.buffer<f32>
  par.task (readwrite %old[%c0, %n] : !place.buffer<f32>, readwrite %new[%c0, %n] : !place.buffer<f32>) {
    %a = place.acquire readwrite %old[%c0, %n] in host : !place.buffer<f32> -> memref<?xf32>
    %b = place.acquire readwrite %new[%c0, %n] in host : !place.buffer<f32> -> memref<?xf32>
    par.for %n on host {
    ^bb0(%i: index):
      memref.store %x, %a[%i] : memref<?xf32>
      memref.store %x, %b[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
