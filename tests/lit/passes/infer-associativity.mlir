// RUN: gpu-opt %s -p infer-associativity --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: func.func @sum(
// CHECK-NEXT:    fa.reduce associative commutative %xs
func.func @sum(%xs: !fa.array<i32>) -> i32 {
  %r = fa.reduce %xs : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @difference(
// CHECK-NEXT:    fa.reduce %xs
func.func @difference(%xs: !fa.array<i32>) -> i32 {
  // expected-remark @below {{runs in sequence: its operator is not known to be associative}}
  %r = fa.reduce %xs : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.subi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @minimum_spelt_out(
// CHECK-NEXT:    fa.scan associative commutative %xs
// CHECK:         %[[LEAST:.*]] = arith.minsi %a, %b
// CHECK-NEXT:    fa.yield %[[LEAST]]
func.func @minimum_spelt_out(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %r = fa.scan %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%a: i32, %b: i32):
    %less = arith.cmpi slt, %a, %b : i32
    %c = arith.select %less, %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : !fa.array<i32>
}

// -----

// Each field is proved alone. Taking the last does not commute.
// CHECK-LABEL: func.func @sum_and_last(
// CHECK-NEXT:    fa.reduce associative %xs, %xs
func.func @sum_and_last(%xs: !fa.array<i32>) -> (i32, i32) {
  %r, %s = fa.reduce %xs, %xs : (!fa.array<i32>, !fa.array<i32>) -> (i32, i32) {
  ^bb0(%a: i32, %first: i32, %b: i32, %last: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c, %last : i32, i32
  }
  func.return %r, %s : i32, i32
}

// -----

// Regrouping would change which operands the check sees.
// CHECK-LABEL: func.func @checked_sum(
// CHECK-NEXT:    fa.reduce %xs
func.func @checked_sum(%xs: !fa.array<i32>) -> i32 {
  // expected-remark @below {{runs in sequence: its operator is not known to be associative}}
  %r = fa.reduce %xs : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %ok = arith.cmpi sge, %a, %b : i32
    check.that %ok, "too large"
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}
