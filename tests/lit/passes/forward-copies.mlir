// RUN: gpu-opt %s -p forward-copies,forward-copies --split-input-file | filecheck %s

// CHECK-LABEL: func.func @never_made(
// CHECK-NOT:     par.for
// CHECK:         place.acquire readwrite %table
// CHECK-NOT:     par.for
// CHECK:         %[[AT:.*]] = arith.addi %start, %r
// CHECK-NEXT:    memref.load %{{.*}}[%[[AT]]]
func.func @never_made(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.addi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  func.return %sum : f32
}

// -----

// CHECK-LABEL: func.func @read_afterwards(
// CHECK:         %[[NEXT:.*]] = arith.addi %r
// CHECK-NEXT:    %[[LAST:.*]] = arith.cmpi eq, %[[NEXT]], %rows
// CHECK-NEXT:    scf.if %[[LAST]]
// CHECK-NEXT:      par.for %n
func.func @read_afterwards(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.addi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  %z = memref.load %to[%c0] : memref<?xf32>
  func.return %sum : f32
}

// -----

// CHECK-LABEL: func.func @original_changes(
// CHECK-NOT:     scf.if
// CHECK:         par.for
// CHECK:         %y = memref.load %to[%r]
func.func @original_changes(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.addi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    memref.store %zero, %from[%start] : memref<?xf32>
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  func.return %sum : f32
}

// -----

// CHECK-LABEL: func.func @copy_changes(
// CHECK-NOT:     scf.if
// CHECK:         par.for
// CHECK:         %y = memref.load %to[%r]
func.func @copy_changes(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.addi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    memref.store %zero, %to[%c0] : memref<?xf32>
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  func.return %sum : f32
}

// -----

// CHECK-LABEL: func.func @backwards(
// CHECK-NOT:     scf.if
// CHECK:         par.for
// CHECK:         %y = memref.load %to[%r]
func.func @backwards(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.subi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  func.return %sum : f32
}

// -----

// CHECK-LABEL: func.func @calls(
// CHECK-NOT:     scf.if
// CHECK:         par.for
// CHECK:         %y = memref.load %to[%r]
func.func @calls(%table: !place.buffer<none>, %n: index, %rows: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = place.new %n of #place.layout<4>
  %from = place.acquire readwrite %table : !place.buffer<none> -> memref<?xf32>
  %to = place.acquire readwrite %row : !place.buffer<none> -> memref<?xf32>
  %sum = scf.for %r = %c0 to %rows step %c1 iter_args(%total = %zero) -> (f32) {
    %start = arith.muli %r, %n : index
    par.for %n {
    ^bb0(%i: index):
      %at = arith.addi %start, %i : index
      %x = memref.load %from[%at] : memref<?xf32>
      memref.store %x, %to[%i] : memref<?xf32>
      par.yield
    }
    %w = func.call @calls(%table, %n, %rows, %zero) : (!place.buffer<none>, index, index, f32) -> f32
    %y = memref.load %to[%r] : memref<?xf32>
    %more = arith.addf %total, %y : f32
    scf.yield %more : f32
  }
  func.return %sum : f32
}
