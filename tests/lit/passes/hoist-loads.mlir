// RUN: gpu-opt %s --split-input-file -p hoist-loads | filecheck %s

// The store is of another kind, so the vector and its length are found once.
// CHECK-LABEL: func.func @invariant(
// CHECK:         %v = place.load speculative "S.items"
// CHECK-NEXT:    place.count %v
// CHECK:         scf.for
// CHECK-NOT:     place.load
func.func @invariant(%s: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = place.load "S.items" %s[%c0] : !place.buffer<none>
    %again = place.load "S.items" %s[%c0] : !place.buffer<none>
    %length = place.count %v
    place.store "items" %again[%i] = %length : index
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @may_be_stored(
// CHECK:         scf.for
// CHECK-NEXT:      place.load "S.n" %s
// CHECK-NEXT:      place.store
// CHECK-NEXT:      place.load "S.n" %s
func.func @may_be_stored(%s: !place.buffer<none>, %t: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = place.load "S.n" %s[%c0] : index
    place.store "S.n" %t[%c0] = %i : index
    %y = place.load "S.n" %s[%c0] : index
    "test.op"(%x, %y) : (index, index) -> ()
  }
  func.return
}

// -----

// Another task's store may show once the lock has been taken.
// CHECK-LABEL: func.func @locks(
// CHECK:         place.load speculative "S.m"
// CHECK:         scf.for
// CHECK:           place.load "S.n"
func.func @locks(%s: !place.buffer<none>, %lock: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  par.spawn { place.store "S.n" %s[%c0] = %n : index  par.yield }
  scf.for %i = %c0 to %n step %c1 {
    par.locked "lock" %lock[%c0] { par.yield }
    %x = place.load "S.n" %s[%c0] : index
    %y = place.load "S.m" %s[%c1] : index
    "test.op"(%x, %y) : (index, index) -> ()
  }
  func.return
}

// -----

// Elements that a parallel loop stores may be on the device, where this loop would read them.
// CHECK-LABEL: func.func @of_the_device(
// CHECK:         par.for
// CHECK:           place.load "items"
func.func @of_the_device(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %w = place.new %n of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    %x = place.load "items" %v[%c0] : i32
    place.store "items" %w[%i] = %x : i32
    par.yield
  }
  func.return
}

// -----

// If the loop does not use the vector, the task is free to replace it.
// CHECK-LABEL: func.func @being_replaced(
// CHECK:         scf.if
// CHECK-NEXT:      place.load "S.items"
func.func @being_replaced(%s: !place.buffer<none>, %new: !place.buffer<none>, %n: index, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  par.spawn { place.store "S.items" %s[%c0] = %new : !place.buffer<none>  par.yield }
  scf.for %i = %c0 to %n step %c1 {
    scf.if %c {
      %v = place.load "S.items" %s[%c0] : !place.buffer<none>
      place.store "items" %v[%i] = %i : index
    }
  }
  func.return
}

// -----

// C may wait, and the other task store meanwhile. With no such task, a call changes nothing.
// CHECK-LABEL: func.func @handed_over(
// CHECK:         ffi.call "sem_wait"
// CHECK-NEXT:    %after = place.load "shared"
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      ffi.call "sem_wait"
// CHECK-NEXT:      %each = place.load "shared"
// CHECK-NEXT:      ffi.call "use"(%before, %after, %each, %own, %own)
func.func @handed_over(%s: !place.buffer<none>, %i: index, %n: index, %step: index) {
  par.spawn { place.store "shared" %s[%i] = %i : index  par.yield }
  %before = place.load "shared" %s[%i] : index
  %own = place.load "own" %s[%n] : index
  ffi.call "sem_wait"(%n) : (index) -> ()
  %after = place.load "shared" %s[%i] : index
  %again = place.load "own" %s[%n] : index
  scf.for %k = %i to %n step %step {
    ffi.call "sem_wait"(%n) : (index) -> ()
    %each = place.load "shared" %s[%i] : index
    ffi.call "use"(%before, %after, %each, %own, %again) : (index, index, index, index, index) -> ()
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @through_a_memref(
// CHECK:         memref.store
// CHECK-NEXT:    %after = place.load
func.func @through_a_memref(%s: !place.buffer<none>, %i: index) -> (index, index) {
  %m = place.acquire readwrite "x" %s : !place.buffer<none> -> memref<?xindex>
  %before = place.load "x" %s[%i] : index
  memref.store %i, %m[%i] : memref<?xindex>
  %after = place.load "x" %s[%i] : index
  func.return %before, %after : index, index
}
