// RUN: gpu-opt %s -p order-effects --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: gpu-opt %s -p 'order-effects{heap=true}' --split-input-file | filecheck %s --check-prefix=HEAP

// CHECK-LABEL: func.func @prints(
// CHECK:         %[[EMPTY:.*]] = fa.literal
// CHECK:         %[[YS:.*]] = scf.for %[[I:\w+]] = {{.*}} iter_args(%[[A:\w+]] = %[[EMPTY]])
// CHECK-NEXT:    %[[X:.*]] = fa.extract %xs[%[[I]]]
// CHECK-NEXT:    text.print %s
// CHECK-NEXT:    %[[B:.*]] = fa.append %[[A]], %[[X]]
// CHECK-NEXT:    scf.yield %[[B]]
// CHECK:         func.return %[[YS]]
func.func @prints(%xs: !fa.array<i32>, %s: !fa.array<i8>) -> !fa.array<i32> {
  // expected-remark @below {{runs in sequence: it prints}}
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    text.print %s
    fa.yield %x : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @assigns_in_a_call(
// CHECK:         scf.for
// CHECK:         func.call @assign(
// CHECK-NEXT:    scf.if %keep
// CHECK:         fa.append
func.func @assigns_in_a_call(%xs: !fa.array<i32>, %v: !rec.box, %keep: i1) -> !fa.array<i32> {
  // expected-remark @below {{runs in sequence: it changes a variable}}
  %ys = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    func.call @assign(%v, %x) : (!rec.box, i32) -> ()
    fa.yield %keep : i1
  }
  func.return %ys : !fa.array<i32>
}
func.func private @assign(%v: !rec.box, %x: i32) {
  rec.store %v(%x : i32)
  func.return
}

// -----

// CHECK-LABEL: func.func @no_start(
// CHECK:         check.that {{.*}} "cannot reduce an empty array"
// CHECK:         scf.for
// CHECK:         } else {
// CHECK:         text.print
func.func @no_start(%xs: !fa.array<i32>, %s: !fa.array<i8>) -> i32 {
  // expected-remark @below {{runs in sequence: it prints}}
  %r = fa.reduce %xs : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    text.print %s
    fa.yield %b : i32
  }
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @own_variable(
// CHECK-NEXT:    fa.map
// HEAP-LABEL:  func.func @own_variable(
// HEAP-NEXT:     fa.map
func.func @own_variable(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %v = rec.cell(%x : i32)
    rec.store %v(%x : i32)
    fa.yield %x : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// Fusion could move the read past the store.
// CHECK-LABEL: func.func @reads(
// CHECK-NEXT:    fa.map
// HEAP-LABEL:  func.func @reads(
// HEAP:          scf.for
// HEAP:          rec.load
func.func @reads(%xs: !fa.array<i32>, %v: !rec.box, %k: i32) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = rec.load %v : i32
    fa.yield %y : i32
  }
  rec.store %v(%k : i32)
  func.return %ys : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @kernel(
// CHECK-NEXT:    fa.forall
// HEAP-LABEL:  func.func @kernel(
// HEAP:          scf.for
// HEAP-NEXT:     rec.store
func.func @kernel(%n: index, %v: !rec.box, %xs: !fa.array<i32>) {
  fa.forall %n {
  ^bb0(%i: index):
    rec.store %v(%xs : !fa.array<i32>)
    fa.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @launches(
// CHECK:         scf.for
// CHECK:         fa.forall
func.func @launches(%xs: !fa.array<i32>, %n: index) -> !fa.array<i32> {
  // expected-remark @below {{runs in sequence: it starts work on the device}}
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    fa.forall %n attributes {place.on_device} { ^bb0(%i: index): fa.yield }
    fa.yield %x : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @calls_c(
// CHECK:         scf.for
// CHECK:           ffi.call "putchar"
func.func @calls_c(%xs: !fa.array<i32>) -> !fa.array<i32> {
  // expected-remark @below {{it prints}}
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = ffi.call "putchar"(%x) : (i32) -> i32
    fa.yield %y : i32
  }
  func.return %ys : !fa.array<i32>
}
