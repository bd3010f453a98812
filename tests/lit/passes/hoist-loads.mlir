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
// CHECK:         scf.for
// CHECK:           place.load "S.n"
func.func @locks(%s: !place.buffer<none>, %lock: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    par.locked "lock" %lock[%c0] { par.yield }
    %x = place.load "S.n" %s[%c0] : index
    "test.op"(%x) : (index) -> ()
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
