// RUN: gpu-opt %s -p bound-arrays --split-input-file | filecheck %s

// CHECK-LABEL: func.func @lengths(
// CHECK:         par.for
// CHECK:         %[[ROOM:.*]] = arith.constant 24
// CHECK:         %short = place.alloc zeroed %[[ROOM]]
// CHECK:         %unbounded = place.alloc %i
func.func @lengths(%n: index, %x: i8) {
  %c24 = arith.constant 24 : index
  par.for %n {
  ^bb0(%i: index):
    %length = arith.minsi %i, %c24 : index
    %short = place.alloc %length : !place.buffer<i8>
    %unbounded = place.alloc %i : !place.buffer<i8>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @choice(
// CHECK:         place.constant "even"
// CHECK:         par.for
// CHECK:           %[[HOME:.*]] = place.alloc zeroed
// CHECK-NEXT:      scf.if %c {
// CHECK-NEXT:        place.acquire read %even
// CHECK-NEXT:        place.acquire readwrite %[[HOME]]
// CHECK:             place.acquire read %odd
// CHECK-NEXT:        place.acquire readwrite %[[HOME]]
// CHECK:           %m = place.acquire read %[[HOME]]
func.func @choice(%out: memref<?xi8>, %n: index, %c: i1) {
  par.for %n {
  ^bb0(%i: index):
    %even = place.constant "even"
    %odd = place.constant "odd"
    %word = arith.select %c, %even, %odd : !place.buffer<i8>
    %m = place.acquire read %word : !place.buffer<i8> -> memref<?xi8>
    %x = memref.load %m[%i] : memref<?xi8>
    memref.store %x, %out[%i] : memref<?xi8>
    par.yield
  }
  func.return
}

// -----

// Other threads see what this one stores there, so it must not become a copy.
// CHECK-LABEL: func.func @shared(
// CHECK:         %either = scf.if %c -> (!place.buffer<index>)
func.func @shared(%n: index, %c: i1) {
  %c4 = arith.constant 4 : index
  %a = place.alloc %c4 : !place.buffer<index>
  %b = place.alloc %c4 : !place.buffer<index>
  par.for %n {
  ^bb0(%i: index):
    %either = scf.if %c -> (!place.buffer<index>) {
      scf.yield %a : !place.buffer<index>
    } else {
      scf.yield %b : !place.buffer<index>
    }
    %m = place.acquire readwrite %either : !place.buffer<index> -> memref<?xindex>
    memref.store %i, %m[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @grows(
// CHECK:         %short = place.alloc %length
func.func @grows(%n: index) {
  %c24 = arith.constant 24 : index
  par.for %n {
  ^bb0(%i: index):
    %length = arith.minsi %i, %c24 : index
    %short = place.alloc %length : !place.buffer<i8>
    place.resize %short to %n : !place.buffer<i8>
    par.yield
  }
  func.return
}

// -----

// A store through the choice shows in the original, and one to the original in the choice.
// CHECK-LABEL: func.func @two_names(
// CHECK-NOT:     place.alloc zeroed
// CHECK:         scf.yield %a
// CHECK:         par.for
// CHECK-NOT:     place.alloc zeroed
// CHECK:         scf.yield %d
func.func @two_names(%n: index, %c: i1) {
  %c4 = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %a = place.alloc %c4 : !place.buffer<index>
    %b = place.alloc %c4 : !place.buffer<index>
    %original = place.acquire read %a : !place.buffer<index> -> memref<?xindex>
    %either = arith.select %c, %a, %b : !place.buffer<index>
    %m = place.acquire readwrite %either : !place.buffer<index> -> memref<?xindex>
    memref.store %i, %m[%i] : memref<?xindex>
    %x = memref.load %original[%i] : memref<?xindex>
    par.yield
  }
  par.for %n {
  ^bb0(%i: index):
    %d = place.alloc %c4 : !place.buffer<index>
    %e = place.alloc %c4 : !place.buffer<index>
    %either = arith.select %c, %d, %e : !place.buffer<index>
    %original = place.acquire readwrite %d : !place.buffer<index> -> memref<?xindex>
    memref.store %i, %original[%i] : memref<?xindex>
    %m = place.acquire read %either : !place.buffer<index> -> memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// The originals are not used again, so their copy may be changed.
// CHECK-LABEL: func.func @handed_over(
// CHECK:         %[[HOME:.*]] = place.alloc zeroed
// CHECK:         %m = place.acquire readwrite %[[HOME]]
func.func @handed_over(%n: index, %c: i1) {
  %c4 = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %a = place.alloc %c4 : !place.buffer<index>
    %b = place.alloc %c4 : !place.buffer<index>
    %either = arith.select %c, %a, %b : !place.buffer<index>
    %m = place.acquire readwrite %either : !place.buffer<index> -> memref<?xindex>
    memref.store %i, %m[%i] : memref<?xindex>
    par.yield
  }
  func.return
}
