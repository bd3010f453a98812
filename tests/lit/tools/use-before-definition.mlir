// RUN: gpu-opt %s --verify-diagnostics

func.func private @f(%x: i32) {
  // expected-error @below {{'arith.addi' op uses a value before its definition}}
  %y = arith.addi %x, %z : i32
  %z = arith.addi %x, %x : i32
  func.return
}
