// RUN: gpu-opt %s -p expand-temporaries,expand-temporaries --split-input-file | filecheck %s

// CHECK-LABEL: func.func @alike(
// CHECK-NOT:     par.scan
// CHECK:         %[[ALL:.*]] = place.alloc %room
// CHECK:         scf.for %{{.*}} step %batch
// CHECK:           par.for
// CHECK-NOT:         place.alloc
// CHECK:             place.acquire readwrite %[[ALL]]
// CHECK-NEXT:        place.window
// CHECK-NOT:         place.alloc
// CHECK:         else
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        place.alloc %n
func.func @alike(%given: !place.buffer<index>, %n: index, %one: f32) -> !place.buffer<f32> {
  %c0 = arith.constant 0 : index
  %ys = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %own = place.alloc %n : !place.buffer<f32>
    %room = place.acquire readwrite %own : !place.buffer<f32> -> memref<?xf32>
    memref.store %one, %room[%c0] : memref<?xf32>
    %y = memref.load %room[%c0] : memref<?xf32>
    memref.store %y, %to[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys : !place.buffer<f32>
}

// -----

// CHECK-LABEL: func.func @differing(
// CHECK:         par.scan commutative %n
// CHECK:           place.acquire read %given
// CHECK:         scf.for %{{.*}} step %batch
// CHECK-NOT:       place.alloc
// CHECK:         else
func.func @differing(%given: !place.buffer<index>, %n: index, %one: f32) -> !place.buffer<f32> {
  %c0 = arith.constant 0 : index
  %ys = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %lengths = place.acquire read %given : !place.buffer<index> -> memref<?xindex>
    %length = memref.load %lengths[%i] : memref<?xindex>
    %own = place.alloc %length : !place.buffer<f32>
    %room = place.acquire readwrite %own : !place.buffer<f32> -> memref<?xf32>
    memref.store %one, %room[%c0] : memref<?xf32>
    %y = memref.load %room[%c0] : memref<?xf32>
    memref.store %y, %to[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys : !place.buffer<f32>
}

// -----

// Its length cannot be known before the loop has run.
// CHECK-LABEL: func.func @written(
// CHECK-NOT:     place.window
func.func @written(%given: !place.buffer<index>, %n: index, %one: f32) -> !place.buffer<f32> {
  %c0 = arith.constant 0 : index
  %ys = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %n {
  ^bb0(%i: index):
    %lengths = place.acquire readwrite %given : !place.buffer<index> -> memref<?xindex>
    memref.store %n, %lengths[%i] : memref<?xindex>
    %length = memref.load %lengths[%i] : memref<?xindex>
    %own = place.alloc %length : !place.buffer<f32>
    %room = place.acquire readwrite %own : !place.buffer<f32> -> memref<?xf32>
    memref.store %one, %room[%c0] : memref<?xf32>
    %y = memref.load %room[%c0] : memref<?xf32>
    memref.store %y, %to[%i] : memref<?xf32>
    par.yield
  }
  func.return %ys : !place.buffer<f32>
}
