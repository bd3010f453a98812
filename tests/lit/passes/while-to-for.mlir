// RUN: gpu-opt %s --split-input-file -p while-to-for --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// REMARK: remark: this while loop counts, and becomes a for loop
// CHECK-LABEL: func.func @counts(
// CHECK-NOT:     scf.while
// CHECK:         scf.for %[[K:.*]] = %{{.*}} to %{{.*}} step %{{[^ ]*}} {
// CHECK-NEXT:      %[[I:.*]] = arith.index_cast %[[K]] : index to i32
// CHECK-NEXT:      par.spawn
// CHECK-NEXT:        "test.op"(%[[I]])
func.func @counts(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    par.spawn { "test.op"(%i) : (i32) -> ()  par.yield }
    %next = arith.addi %i, %one : i32
    scf.yield %next : i32
  }
  func.return %last : i32
}

// -----

// In steps of two, the counter may jump over the largest bound.
// CHECK-LABEL: func.func @may_wrap(
// CHECK:         scf.while
// CHECK:           scf.for
// CHECK:           scf.condition
func.func @may_wrap(%n: i32) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %last = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    par.spawn { "test.op"(%i) : (i32) -> ()  par.yield }
    %next = arith.addi %i, %two : i32
    scf.yield %next : i32
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @bound_moves(
// CHECK-NOT:     scf.for
func.func @bound_moves(%s: !place.buffer<none>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.while (%i = %c0) : (index) -> index {
    %n = place.load "n" %s[%c0] : index
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    place.store "n" %s[%c0] = %i : index
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  func.return
}
