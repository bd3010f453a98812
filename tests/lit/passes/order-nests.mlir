// RUN: gpu-opt %s -p order-nests --split-input-file | filecheck %s

// CHECK-LABEL: func.func @columns_first(
// CHECK:         par.for %h
// CHECK-NEXT:    ^bb0(%r: index):
// CHECK-NEXT:      par.for %w
// CHECK-NEXT:      ^bb{{.}}(%c: index):
// CHECK-NEXT:        arith.muli %r, %w
func.func @columns_first(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %w {
  ^bb0(%c: index):
    par.for %h {
    ^bb1(%r: index):
      %row = arith.muli %r, %w : index
      %i = arith.addi %row, %c : index
      memref.store %x, %m[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @rows_first(
// CHECK:         par.for %h
// CHECK-NEXT:    ^bb0(%r: index):
// CHECK-NEXT:      par.for %w
// CHECK-NEXT:      ^bb{{.}}(%c: index):
// CHECK-NEXT:        arith.muli %r, %w
func.func @rows_first(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %h {
  ^bb0(%r: index):
    par.for %w {
    ^bb1(%c: index):
      %row = arith.muli %r, %w : index
      %i = arith.addi %row, %c : index
      memref.store %x, %m[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @imperfect(
// CHECK:         par.for %w
// CHECK:           par.for %h
func.func @imperfect(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.for %w {
  ^bb0(%c: index):
    memref.store %x, %m[%c] : memref<?xf32>
    par.for %h {
    ^bb1(%r: index):
      %row = arith.muli %r, %w : index
      %i = arith.addi %row, %c : index
      memref.store %x, %m[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @groups(
// CHECK:         par.groups(%w, %h) of(%h, %w)
// CHECK-NEXT:    ^bb0(%g1: index, %g0: index, %c: index, %r: index):
// CHECK-NEXT:      arith.muli %r, %w
func.func @groups(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.groups(%h, %w) of(%w, %h) {
  ^bb0(%g0: index, %g1: index, %r: index, %c: index):
    %row = arith.muli %r, %w : index
    %i = arith.addi %row, %c : index
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @working_together(
// CHECK:         par.groups(%h, %w) of(%w, %h)
func.func @working_together(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.groups(%h, %w) of(%w, %h) {
  ^bb0(%g0: index, %g1: index, %r: index, %c: index):
    par.barrier
    %row = arith.muli %r, %w : index
    %i = arith.addi %row, %c : index
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @one_row(
// CHECK:         par.groups(%one, %h) of(%w, %one)
// CHECK-NEXT:    ^bb0(%g1: index, %r: index, %c: index, %i0: index):
func.func @one_row(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %one = arith.constant 1 : index
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.groups(%h, %one) of(%one, %w) {
  ^bb0(%r: index, %g1: index, %i0: index, %c: index):
    par.barrier
    %row = arith.muli %r, %w : index
    %i = arith.addi %row, %c : index
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// Neighbouring groups share their cache lines as it is.
// CHECK-LABEL: func.func @one_column(
// CHECK:         par.groups(%w, %one) of(%one, %h)
func.func @one_column(%ys: !place.buffer<f32>, %h: index, %w: index, %x: f32) {
  %one = arith.constant 1 : index
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.groups(%w, %one) of(%one, %h) {
  ^bb0(%c: index, %g1: index, %i0: index, %r: index):
    %row = arith.muli %r, %w : index
    %i = arith.addi %row, %c : index
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// A GPU would refuse 128 items in the third dimension.
// CHECK-LABEL: func.func @too_deep(
// CHECK:         par.groups(%n, %n, %n) of(%two, %many, %two)
func.func @too_deep(%ys: !place.buffer<f32>, %n: index, %x: f32) {
  %two = arith.constant 2 : index
  %many = arith.constant 128 : index
  %m = place.acquire readwrite %ys : !place.buffer<f32> -> memref<?xf32>
  par.groups(%n, %n, %n) of(%many, %two, %two) {
  ^bb0(%g0: index, %g1: index, %g2: index, %p: index, %c: index, %r: index):
    %plane = arith.muli %p, %n : index
    %rows = arith.addi %plane, %r : index
    %row = arith.muli %rows, %n : index
    %i = arith.addi %row, %c : index
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return
}
