// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @below {{each element must be i32}}
  %r = fa.literal[%x : f32] : !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the operand must be an array of arrays}}
  %r = fa.width %xs : !fa.array<i32>
  func.return
}

// -----

func.func @f(%m: !fa.array<!fa.array<i32>>) {
  // expected-error @below {{the result must be (!fa.array<!fa.array<i32>>), not (!fa.array<i32>)}}
  %r = fa.transpose %m : !fa.array<!fa.array<i32>> -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %i: index) {
  // expected-error @below {{the result must be (i32), not (f32)}}
  %r = fa.extract %xs[%i] : !fa.array<i32> -> f32
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %i: index) {
  // expected-error @below {{the arrays must be (!fa.array<f32>), not (!fa.array<i32>)}}
  %r = fa.slice %xs[%i, %i] : !fa.array<i32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %ys: !fa.array<f32>) {
  // expected-error @below {{the arrays must be (!fa.array<i32>, !fa.array<i32>), not (!fa.array<i32>, !fa.array<f32>)}}
  %r = fa.concat %xs, %ys : (!fa.array<i32>, !fa.array<f32>) -> !fa.array<i32>
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{there must be at least one array}}
  %r = fa.concat : () -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{there must be at least one input}}
  %r = fa.map : () -> !fa.array<i32> { fa.yield %x : i32 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the arguments of the body must be (i32), not (f32)}}
  %r = fa.map %xs : (!fa.array<i32>) -> !fa.array<f32> { ^bb0(%x: f32): fa.yield %x : f32 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %keep: i1) {
  // expected-error @below {{the body must end in fa.yield}}
  %r = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> { ^bb0(%x: i32): fa.yield_if %keep, %x : i32 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the values that the body yields must be (i1), not (i32)}}
  %r = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> { ^bb0(%x: i32): fa.yield %x : i32 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %keep: i1) {
  // expected-error @below {{the results must be (!fa.array<i32>), not (!fa.array<f32>)}}
  %r = fa.filter %xs : (!fa.array<i32>) -> !fa.array<f32> { ^bb0(%x: i32): fa.yield %keep : i1 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the results must be (i32), not (f32)}}
  %r = fa.reduce %xs : (!fa.array<i32>) -> f32 { ^bb0(%a: f32, %b: i32): fa.yield %a : f32 }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %start: f32) {
  // expected-error @below {{the elements of an associative fold must be (f32), not (i32)}}
  %r = fa.reduce associative %xs init(%start : f32) : (!fa.array<i32>) -> f32 {
  ^bb0(%a: f32, %b: i32):
    fa.yield %a : f32
  }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the arguments of the body must be (i32, i32), not (i32)}}
  %r = fa.scan %xs : (!fa.array<i32>) -> !fa.array<i32> { ^bb0(%x: i32): fa.yield %x : i32 }
  func.return
}

// -----

func.func @f(%n: index, %ys: !fa.array<f32>) {
  // expected-error @below {{keys and counts must be integers}}
  %r = fa.histogram %n, %ys : !fa.array<f32> -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{the arguments of the body must be (index), not (i32)}}
  %r = fa.generate %n -> !fa.array<i32> { ^bb0(%i: i32): fa.yield %i : i32 }
  func.return
}

// -----

func.func @f(%n: index, %x: i32) {
  // expected-error @below {{the values that the body yields must be (i32), not (index)}}
  %r = fa.generate_reduce associative %n init(%x : i32) -> i32 {
  ^bb0(%i: index):
    fa.yield %i : index
  } combine {
  ^bb0(%a: i32, %b: index):
    fa.yield %a : i32
  }
  func.return
}

// -----

func.func @f(%n: index, %x: i32) {
  // expected-error @below {{the results must be (!fa.array<i32>), not (i32)}}
  %r = fa.generate_scan %n init(%x : i32) -> i32 {
  ^bb0(%i: index):
    fa.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    fa.yield %a : i32
  }
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{counts must be integers}}
  %r = fa.generate_histogram %n bins %n -> !fa.array<f32> { ^bb0(%i: index): fa.yield %i : index }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %x: i32) {
  // expected-error @below {{there must be at least one index}}
  %r = fa.update %xs[] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %i: index, %x: i32) {
  // expected-error @below {{the array must be (!fa.array<!fa.array<i32>>), not (!fa.array<i32>)}}
  %r = fa.update %xs[%i, %i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %i: index, %x: i32) {
  // expected-error @below {{the result must be (!fa.array<i32>), not (!fa.array<f32>)}}
  %r = fa.update %xs[%i] = %x : !fa.array<i32>, i32 -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %x: f32) {
  // expected-error @below {{the array must be (!fa.array<f32>), not (!fa.array<i32>)}}
  %r = fa.append %xs, %x : (!fa.array<i32>, f32) -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{the result must be (!fa.array<i32>), not (!fa.array<f32>)}}
  %r = fa.own %xs : !fa.array<i32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{string}}
  %r = fa.string "\FF"
  func.return
}

// -----

func.func @f(%n: index, %xs: !fa.array<i32>) {
  // expected-error @below {{the last results must be (!fa.array<i32>), not ()}}
  fa.forall %n carrying(%xs : !fa.array<i32>) { ^bb0(%i: index, %a: !fa.array<i32>): fa.yield %a : !fa.array<i32> }
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{the first results must be arrays}}
  %r = fa.forall %n -> index { ^bb0(%i: index): fa.yield %i : index }
  func.return
}

// -----

func.func @f(%n: index, %xs: !fa.array<i32>) {
  // expected-error @below {{must be (index, !fa.array<i32>), not (index)}}
  %r = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<i32> { ^bb0(%i: index): fa.yield %xs : !fa.array<i32> }
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{must be (i32), not (index)}}
  %r = fa.forall %n -> !fa.array<i32> { ^bb0(%i: index): fa.yield %i : index }
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %n: index) {
  // expected-error @below {{the array must hold rows of scalars}}
  %r = fa.reserve %xs, %n : !fa.array<i32> -> !fa.array<i32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<index>, %n: index) {
  // expected-error @below {{only a row of scalars can be said to fit}}
  %r = fa.update fits %xs[%n] = %n : !fa.array<index>, index -> !fa.array<index>
  func.return
}
