// RUN: gpu-opt %s -p reuse-buffers --split-input-file | filecheck %s

// CHECK-LABEL: func.func @last_reader(
// CHECK:         %ys = place.alloc
// CHECK-NOT:     place.alloc
// CHECK:         %[[BOTH:.*]] = place.acquire readwrite %ys
// CHECK:           memref.load %[[BOTH]]
// CHECK:           memref.store %{{.*}}, %[[BOTH]]
// CHECK:         func.return %ys
func.func @last_reader(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>) {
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
  %zs = place.alloc %n : !place.buffer<f32>
  %zs_m = place.acquire write %zs : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %ys : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = arith.divf %x, %sum : f32
    memref.store %y, %zs_m[%i] : memref<?xf32>
    par.yield
  }
  func.return %zs : !place.buffer<f32>
}

// -----

// The sum still needs the old elements.
// CHECK-LABEL: func.func @read_later(
// CHECK-COUNT-2: place.alloc
func.func @read_later(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>, f32) {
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
    %from = place.acquire read %ys : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %zs_m[%i] : memref<?xf32>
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
  func.return %zs, %sum : !place.buffer<f32>, f32
}

// -----

// So does the caller.
// CHECK-LABEL: func.func @returned(
// CHECK-COUNT-2: place.alloc
func.func @returned(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>, !place.buffer<f32>) {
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
    %from = place.acquire read %ys : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %from[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %zs_m[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys, %zs : !place.buffer<f32>, !place.buffer<f32>
}

// -----

// And so do other iterations.
// CHECK-LABEL: func.func @mirrored(
// CHECK-COUNT-2: place.alloc
func.func @mirrored(%xs: !place.buffer<f32>, %n: index, %zero: f32) -> (!place.buffer<f32>) {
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
  func.return %zs : !place.buffer<f32>
}

// -----

// A single read before the map is over in time.
// CHECK-LABEL: func.func @after_a_read(
// CHECK:         %ys = place.alloc
// CHECK-NOT:     place.alloc
// CHECK:         func.return %ys
func.func @after_a_read(%n: index, %k: index) -> (!place.buffer<index>) {
  %ys = place.alloc %n : !place.buffer<index>
  %ys_m = place.acquire write %ys : !place.buffer<index> -> memref<?xindex>
  par.for %n {
  ^bb0(%i: index):
    memref.store %i, %ys_m[%i] : memref<?xindex>
    par.yield
  }
  %once = place.acquire read %ys : !place.buffer<index> -> memref<?xindex>
  %first = memref.load %once[%k] : memref<?xindex>
  %zs = place.alloc %n : !place.buffer<index>
  %zs_m = place.acquire write %zs : !place.buffer<index> -> memref<?xindex>
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %ys : !place.buffer<index> -> memref<?xindex>
    %x = memref.load %from[%i] : memref<?xindex>
    %y = arith.addi %first, %x : index
    memref.store %y, %zs_m[%i] : memref<?xindex>
    par.yield
  }
  func.return %zs : !place.buffer<index>
}
