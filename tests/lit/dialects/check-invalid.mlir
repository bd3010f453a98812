// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%ok: i1, %i: index) {
  // expected-error @below {{a check has at most two details}}
  check.that %ok, "many"(%i, %i, %i)
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the results must be (i32), not (f32)}}
  %r = check.guard else(%x : i32) -> f32 { check.yield %x : i32 }
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the values that the body yields must be (i32), not ()}}
  %r = check.guard else(%x : i32) -> i32 { check.yield }
  func.return
}
