// RUN: gpu-opt %s -p import-arith --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @upstream(
// CHECK:         check.that {{.*}} "division by zero"
// CHECK-NEXT:    %q = arith.divui %a, %b
// CHECK:         %[[COUNT:.*]] = arith.andi %b
// CHECK-NEXT:    %s = arith.shli %q, %[[COUNT]]
// CHECK-NEXT:    %t = arith.addi %s, %a : i32
func.func @upstream(%a: i32, %b: i32) -> i32 {
  %q = arith.divui %a, %b : i32
  %s = arith.shli %q, %b : i32
  %t = arith.addi %s, %a overflow<nsw> : i32
  func.return %t : i32
}

// -----

// CHECK-LABEL: func.func @ours(
// CHECK-NEXT:    %q = arith.divui %a, %b
func.func @ours(%a: i32, %b: i32, %xs: !fa.array<i32>) -> i32 {
  %q = arith.divui %a, %b : i32
  func.return %q : i32
}

// -----

func.func @rounding(%x: f64) -> f32 {
  // expected-error @below {{only supported with rounding to the nearest even}}
  %y = arith.truncf %x upward : f64 to f32
  func.return %y : f32
}
