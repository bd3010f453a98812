// RUN: gpu-opt %s --split-input-file --verify-diagnostics | filecheck %s

func.func @same_line(%x: i32) -> i64 {
  func.return %x : i32  // expected-error {{'func.return' op}}
}

// -----

func.func @below(%x: i32) -> i32 {
  // expected-error @below {{'arith.nothing' is unknown}}
  %y = arith.nothing %x : i32
  func.return %y : i32
}

// -----

// A chunk with nothing wrong in it is printed.
// CHECK: func.func @valid
func.func @valid() {
  func.return
}

// -----

%x = arith.constant 1 : i32
%x = arith.constant 2 : i32
// expected-error @above {{already defined}}

// -----

// expected-error @+2 {{out of range}}

%x = arith.constant 300 : i8
