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

// -----

// CHECK-LABEL: func.func @terms(
// CHECK:         %[[TERMS:.*]], %[[HITS:.*]] = fa.map %xs
// CHECK:           arith.subf
// CHECK:         fa.reduce associative commutative %[[TERMS]], %[[HITS]] init(%sum, %count
// CHECK-NEXT:    ^bb
// CHECK-NEXT:      arith.addf
// CHECK-NEXT:      arith.addi
func.func @terms(%xs: !fa.array<f32>, %sum: f32, %count: i64, %one: i64) -> (f32, i64) {
  %0, %1 = fa.reduce %xs init(%sum, %count : f32, i64) : (!fa.array<f32>) -> (f32, i64) {
  ^bb0(%s: f32, %n: i64, %x: f32):
    %square = arith.mulf %x, %x : f32
    %less = arith.subf %s, %square : f32
    %hit = arith.cmpf olt, %x, %square : f32
    %more = arith.addi %one, %n : i64
    %next = arith.select %hit, %more, %n : i64
    fa.yield %less, %next : f32, i64
  }
  func.return %0, %1 : f32, i64
}
