// RUN: gpu-opt %s -p wrap-integers,wrap-integers --split-input-file | filecheck %s

// CHECK-LABEL: func.func @shifts(
// CHECK:         %[[MASK:.*]] = arith.constant 31
// CHECK-NEXT:    %[[LOW:.*]] = arith.andi %count, %[[MASK]]
// CHECK-NEXT:    arith.shrsi %x, %[[LOW]]
// CHECK:         %[[ONE:.*]] = arith.constant 1 : i32
// CHECK-NEXT:    arith.shli %x, %[[ONE]]
func.func @shifts(%x: i32, %count: i32) -> (i32, i32) {
  %c33 = arith.constant 33 : i32
  %right = arith.shrsi %x, %count : i32
  %left = arith.shli %x, %c33 : i32
  func.return %right, %left : i32, i32
}

// -----

// CHECK-LABEL: func.func @quotient(
// CHECK:         %[[NEGATES:.*]] = arith.cmpi eq, %y,
// CHECK:         %[[SAFE:.*]] = arith.select %[[NEGATES]], %{{.*}}, %y
// CHECK-NEXT:    %[[QUOTIENT:.*]] = arith.divsi %x, %[[SAFE]]
// CHECK:         arith.select %[[NEGATES]], %{{.*}}, %[[QUOTIENT]]
// CHECK-NEXT:    func.return
func.func @quotient(%x: i64, %y: i64) -> i64 {
  %q = arith.divsi %x, %y : i64
  func.return %q : i64
}

// -----

// CHECK-LABEL: func.func @plainly_in_range(
// CHECK-NEXT:    arith.constant
// CHECK-NEXT:    arith.andi
// CHECK-NEXT:    arith.shrui %x, %low
// CHECK-NEXT:    arith.remsi %shifted, %c7
func.func @plainly_in_range(%x: i32, %count: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %low = arith.andi %c7, %count : i32
  %shifted = arith.shrui %x, %low : i32
  %rest = arith.remsi %shifted, %c7 : i32
  func.return %rest : i32
}

// -----

// CHECK-LABEL: func.func @proved(
// CHECK:         ^bb0(%i: index):
// CHECK-NEXT:    arith.divsi %i, %n
func.func @proved(%n: index) {
  par.for %n attributes {check.foreseen} {
  ^bb0(%i: index):
    %q = arith.divsi %i, %n : index
    par.yield
  }
  func.return
}
