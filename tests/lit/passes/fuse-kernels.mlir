// RUN: gpu-opt %s -p fuse-kernels,fuse-kernels --split-input-file | filecheck %s
// RUN: gpu-opt %s -p 'fuse-kernels{devices=2}' --split-input-file | filecheck %s --check-prefix=TWO

// Where an id could wrap, the kernels run as they were.
// CHECK-LABEL: func.func @chain(
// CHECK:       arith.cmpi sle, %count
// CHECK-NEXT:  scf.if
// CHECK-NEXT:  par.task (read %x[{{.*}}, readwrite %t[{{.*}}, readwrite %y[
// CHECK:       par.groups(%count) of(%c64) attributes {par.fused}
// CHECK:       memref.store
// CHECK-NEXT:  memref.load
// CHECK-NEXT:  memref.store
// CHECK:       } else {
// CHECK-COUNT-2: {par.unfused, check.foreseen, check.cold}
func.func @chain(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @grids_to_compare(
// CHECK:       arith.cmpi eq, %count, %other
// CHECK:       par.fused
// CHECK:       } else {
// CHECK-COUNT-2: attributes {par.unfused}
func.func @grids_to_compare(%n: index, %count: index, %other: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%other) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @buffers_to_compare(
// CHECK:       place.same
// CHECK:       par.fused
func.func @buffers_to_compare(%x: !place.buffer<f32>, %y: !place.buffer<f32>, %n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %j = arith.addi %i, %c1 : index
      %v = memref.load %in[%j] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// Nothing can go wrong, so there is no other version.
// CHECK-LABEL: func.func @maps(
// CHECK-NOT:   scf.if
// CHECK:       par.for %n attributes {par.fused}
// CHECK-NOT:   par.for
func.func @maps(%length: i32) {
  %c0 = arith.constant 0 : index
  %n = arith.index_cast %length : i32 to index
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.for %n {
    ^bb0(%i: index):
      %v = memref.load %out[%i] : memref<?xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.for %n {
    ^bb0(%i: index):
      %v = memref.load %out[%i] : memref<?xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @map_after_kernel(
// CHECK:       par.fused
// CHECK:       %[[INSIDE:.*]] = arith.cmpi slt, %{{.*}}, %n
// CHECK-NEXT:  scf.if %[[INSIDE]]
func.func @map_after_kernel(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.for %n {
    ^bb0(%i: index):
      %v = memref.load %out[%i] : memref<?xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @without_tasks(
// CHECK:       par.fused
func.func @without_tasks(%n: index, %count: index) {
  %c64 = arith.constant 64 : index
  %y = place.alloc zeroed %n : !place.buffer<f32>
  %out = place.acquire readwrite %y : !place.buffer<f32> -> memref<?xf32>
  par.groups(%count) of(%c64) {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %v = memref.load %out[%i] : memref<?xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %out[%i] : memref<?xf32>
    par.yield
  }
  par.groups(%count) of(%c64) {
  ^bb0(%g: index, %l: index):
    %first = arith.muli %g, %c64 : index
    %i = arith.addi %first, %l : index
    %v = memref.load %out[%i] : memref<?xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %out[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @stencil(
// CHECK-NOT:   par.fused
func.func @stencil(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %j = arith.addi %i, %c1 : index
      %v = memref.load %in[%j] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @shared_by_a_group(
// CHECK-NOT:   par.fused
func.func @shared_by_a_group(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%g] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @barrier(
// CHECK-NOT:   par.fused
func.func @barrier(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      par.barrier
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @constant_and_unknown_grid(
// CHECK:       arith.cmpi eq, %count
// CHECK:       par.fused
// CHECK:       } else {
func.func @constant_and_unknown_grid(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%c8) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @host_writes_between(
// CHECK-NOT:   par.fused
func.func @host_writes_between(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  %m = place.acquire readwrite %x : !place.buffer<f32> -> memref<?xf32>
  %one = arith.constant 1.0 : f32
  memref.store %one, %m[%c0] : memref<?xf32>
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @loop_between(
// CHECK:       scf.for
// CHECK:       par.fused
func.func @loop_between(%n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %x = place.alloc zeroed %n : !place.buffer<f32>
  %t = place.alloc zeroed %n : !place.buffer<f32>
  %y = place.alloc zeroed %n : !place.buffer<f32>
  par.task (read %x[%c0, %n] : !place.buffer<f32>, readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %x[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %m = place.acquire readwrite %y[%k, %c1] : !place.buffer<f32> -> memref<?xf32>
    %half = func.call @half(%k) : (index) -> f32
    memref.store %half, %m[%k] : memref<?xf32>
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
func.func private @half(%k: index) -> f32 {
  %whole = arith.index_cast %k : index to i64
  %x = arith.sitofp %whole : i64 to f32
  %factor = arith.constant 0.5 : f32
  %y = arith.mulf %x, %factor : f32
  func.return %y : f32
}

// -----

// On two devices, the first two can run side by side.
// CHECK-LABEL: func.func @join(
// CHECK:       par.fused
// TWO-LABEL:   func.func @join(
// TWO-NOT:     par.fused
func.func @join(%n: index, %count: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %a = place.alloc zeroed %n : !place.buffer<f32>
  %b = place.alloc zeroed %n : !place.buffer<f32>
  par.task (readwrite %a[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %a[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      memref.store %x, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (readwrite %b[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %b[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      memref.store %x, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %b[%c0, %n] : !place.buffer<f32>, readwrite %a[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %b[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %a[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
