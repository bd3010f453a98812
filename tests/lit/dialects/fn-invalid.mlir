// RUN: gpu-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{each parameter must have one name}}
func.func private @f(i32) attributes {fn.signature = #fn.signature<"f", [], (i32) -> (), loc(unknown)>}

// -----

func.func @f() {
  // expected-error @below {{the values that the body yields must be (i32), not ()}}
  %f = fn.lambda "f" : !fn.closure<(i32) -> i32> { ^bb0(%x: i32): fn.yield }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{each function must have one label and one body}}
  %f = fn.letrec ["f", "g"] : !fn.closure<(i32) -> i32> { ^bb0(%x: i32): fn.yield %x : i32 }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{the arguments of the body must be (!fn.closure<(i32) -> i32>, i32), not (i32)}}
  %f = fn.letrec ["f"] : !fn.closure<(i32) -> i32> { ^bb0(%x: i32): fn.yield %x : i32 }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{@missing is not a function}}
  %f = fn.closure @missing() : !fn.closure<(i32) -> i32>
  func.return
}

// -----

func.func @f(%k: i32) {
  // expected-error @below {{the callee's inputs must be (i32, i32), not (i32)}}
  %f = fn.closure @f(%k : i32) : !fn.closure<(i32) -> i32>
  func.return
}

// -----

func.func @f(%k: i32) {
  // expected-error @below {{the callee's results must be (i32), not ()}}
  %f = fn.closure @f() : !fn.closure<(i32) -> i32>
  func.return
}

// -----

func.func @f(%f: !fn.closure<(i32) -> i32>, %x: f32) {
  // expected-error @below {{the arguments must be (i32), not (f32)}}
  %r = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, f32) -> i32
  func.return
}

// -----

func.func @f(%f: !fn.closure<(i32) -> i32>, %x: i32) {
  // expected-error @below {{the results must be (i32), not (f32)}}
  %r = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> f32
  func.return
}

// -----

// expected-error @below {{each field must have one name}}
func.func private @f(!fn.record<"P", ["x"], tuple<i32, i32>>)

// -----

// expected-error @below {{the names of fields must differ}}
func.func private @f(!fn.record<"P", ["x", "x"], tuple<i32, i32>>)

// -----

// expected-error @below {{only an array can be written}}
func.func private @f(!fn.written<i32>)

// -----

// expected-error @below {{only a whole parameter can be written}}
func.func private @f() attributes {fn.signature = #fn.signature<"f", [], () -> !fn.written<!fn.text>, loc(unknown)>}

// -----

// expected-error @below {{its parameters do not fit its signature, f(x: float64)}}
func.func private @f(i32) attributes {fn.signature = #fn.signature<"f", ["x"], (f64) -> (), loc(unknown)>}

// -----

// expected-error @below {{its parameters do not fit its signature}}
func.func private @f(i32, i32) attributes {fn.signature = #fn.signature<"f", ["x"], (i32) -> (), loc(unknown)>}

// -----

// expected-error @below {{its parameters do not fit its signature}}
func.func private @f(!fa.array<i32>) attributes {fn.signature = #fn.signature<"f", ["x"], (!fa.array<!fa.array<i32>>) -> (), loc(unknown)>}

// -----

// expected-error @below {{its parameters do not fit its signature}}
func.func private @f(!place.buffer<i8>, index) attributes {fn.signature = #fn.signature<"f", ["x"], (!fa.array<i32>) -> (), loc(unknown)>}

// -----

// expected-error @below {{its results do not fit its signature}}
func.func private @f() -> (!place.buffer<i32>, index) attributes {fn.signature = #fn.signature<"f", [], () -> !fa.array<i32>, loc(unknown)>}

// -----

// expected-error @below {{its results do not fit its signature}}
func.func private @f(!fa.array<i32>) attributes {fn.signature = #fn.signature<"f", ["x"], (!fn.written<!fa.array<i32>>) -> (), loc(unknown)>}

// -----

// expected-error @below {{the names of its parameters must differ}}
func.func private @f(i32, i32) attributes {fn.signature = #fn.signature<"f", ["x", "x"], (i32, i32) -> (), loc(unknown)>}

// -----

// expected-error @below {{must be a #fn.signature}}
func.func private @f() attributes {fn.signature = 3}
