// RUN: gpu-opt %s --split-input-file -p import-upstream,distribute --verify-diagnostics

func.func @c(%x: f64) -> f64 {
  // expected-error @below {{a program that calls C cannot be distributed: every rank would do so}}
  %root = ffi.call "cbrt"(%x) : (f64) -> f64
  func.return %root : f64
}

// -----

// expected-error @below {{'fill' cannot be distributed: it works on memory in place}}
func.func @fill(%m: memref<?xi32>, %x: i32) {
  %zero = arith.constant 0 : index
  memref.store %x, %m[%zero] : memref<?xi32>
  func.return
}

// -----

func.func private @forever(%xs: !fa.array<i32>) -> index {
  %n = func.call @forever(%xs) : (!fa.array<i32>) -> index
  func.return %n : index
}

// expected-remark @below {{no work is split: every rank runs the whole program}}
func.func @recurses(%xs: !fa.array<i32>) -> index {
  // expected-remark @below {{'xs' is gathered on every rank: it is passed to a recursive function}}
  %n = func.call @forever(%xs) : (!fa.array<i32>) -> index
  func.return %n : index
}
