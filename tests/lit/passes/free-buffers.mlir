// RUN: gpu-opt %s -p free-buffers --split-input-file | filecheck %s

// The buffer must outlive the memref that it backs.
// CHECK-LABEL: func.func @temporary(
// CHECK:         memref.load
// CHECK-NEXT:    place.release %t
// CHECK-NEXT:    func.return
func.func @temporary(%n: index, %i: index) -> i32 {
  %t = place.alloc zeroed %n : !place.buffer<i32>
  %m = place.acquire read %t in host : !place.buffer<i32> -> memref<?xi32>
  %x = memref.load %m[%i] : memref<?xi32>
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func @handed_over(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    func.return
func.func @handed_over(%n: index) -> !place.buffer<i32> {
  %t = place.alloc %n : !place.buffer<i32>
  func.return %t : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @borrowed(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    func.return
func.func @borrowed(%xs: !place.buffer<i32>) -> !place.buffer<i32> {
  func.return %xs : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @carried(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    %last = scf.for
// CHECK-NEXT:    place.release %old
// CHECK-NEXT:    %new = place.alloc
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:    }
// CHECK-NEXT:    place.release %last
func.func @carried(%xs: !place.buffer<i32>, %n: index, %step: index) {
  %last = scf.for %i = %step to %n step %step iter_args(%old = %xs) -> (!place.buffer<i32>) {
    %new = place.alloc %i : !place.buffer<i32>
    scf.yield %new : !place.buffer<i32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @already_counted(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    place.release
// CHECK-NEXT:    func.return
builtin.module attributes {place.counted} {
  func.func @already_counted(%n: index) {
    %t = place.alloc %n : !place.buffer<i32>
    place.release %t : !place.buffer<i32>
    func.return
  }
}

// -----

// A spare reference would make `own` copy, so the function takes the caller's over.
// CHECK-LABEL: func.func private @changes(
// CHECK-NEXT:    place.own %xs
// CHECK-NEXT:    func.return
// CHECK-LABEL: func.func private @caller(
// CHECK-NEXT:    %t = place.alloc
// CHECK-NEXT:    place.retain %t
// CHECK-NEXT:    %copied = func.call @changes(%t,
// CHECK-NEXT:    place.release %copied
// CHECK-NEXT:    %reused = func.call @changes(%t,
// CHECK-NEXT:    func.return
func.func private @changes(%xs: !place.buffer<i32>, %n: index) -> !place.buffer<i32> {
  %own = place.own %xs[%n, %n] : !place.buffer<i32> -> !place.buffer<i32>
  func.return %own : !place.buffer<i32>
}
func.func private @caller(%n: index) -> !place.buffer<i32> {
  %t = place.alloc %n : !place.buffer<i32>
  %copied = func.call @changes(%t, %n) : (!place.buffer<i32>, index) -> !place.buffer<i32>
  %reused = func.call @changes(%t, %n) : (!place.buffer<i32>, index) -> !place.buffer<i32>
  func.return %reused : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func private @owned_in_one_branch(
// CHECK-NEXT:    scf.if
// CHECK-NEXT:    %own = place.own %xs
// CHECK-NEXT:    place.release %own
// CHECK-NEXT:    } else {
// CHECK-NEXT:    place.release %xs
func.func private @owned_in_one_branch(%xs: !place.buffer<i32>, %n: index, %c: i1) {
  scf.if %c {
    %own = place.own %xs[%n, %n] : !place.buffer<i32> -> !place.buffer<i32>
  } else {
    scf.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @cell(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    %v = rec.cell(%xs
// CHECK-NEXT:    %held = rec.load %v
// CHECK-NEXT:    place.retain %held
// CHECK-NEXT:    %t = place.alloc
// CHECK-NEXT:    %[[OLD:.*]] = rec.load %v
// CHECK-NEXT:    rec.store %v(%t
// CHECK-NEXT:    place.release %[[OLD]]
// CHECK-NEXT:    place.release %v
// CHECK-NEXT:    func.return %held
func.func private @cell(%xs: !place.buffer<i32>, %n: index) -> !place.buffer<i32> {
  %v = rec.cell(%xs : !place.buffer<i32>)
  %held = rec.load %v : !place.buffer<i32>
  %t = place.alloc %n : !place.buffer<i32>
  rec.store %v(%t : !place.buffer<i32>)
  func.return %held : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func private @element(
// CHECK-NEXT:    place.retain %box
// CHECK-NEXT:    %[[OLD:.*]] = memref.load %m[%i]
// CHECK-NEXT:    memref.store %box, %m[%i]
// CHECK-NEXT:    place.release %[[OLD]]
func.func private @element(%m: memref<?x!rec.box>, %i: index, %box: !rec.box) {
  memref.store %box, %m[%i] : memref<?x!rec.box>
  func.return
}
