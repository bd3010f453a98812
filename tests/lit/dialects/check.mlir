// RUN: ROUNDTRIP

func.func @that(%ok: i1, %i: index, %n: index) {
  check.that %ok, "plain"
  check.that %ok, "{0} is odd"(%i)
  check.that %ok, "{0} exceeds {1}"(%i, %n) at loc("a.hywar":3:5)
  check.poll
  func.return
}
// CHECK-LABEL: func.func @that(%ok: i1, %i: index, %n: index) {
// CHECK-NEXT:    check.that %ok, "plain"
// CHECK-NEXT:    check.that %ok, "{0} is odd"(%i)
// CHECK-NEXT:    check.that %ok, "{0} exceeds {1}"(%i, %n) at loc("a.hywar":3:5)
// CHECK-NEXT:    check.poll
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @guard(%safe: i32, %x: i32) {
  check.guard {
    check.yield
  }
  %y = check.guard quiet else(%safe : i32) -> i32 attributes {note} {
    check.yield %x : i32
  }
  func.return
}
// CHECK-LABEL: func.func @guard(%safe: i32, %x: i32) {
// CHECK-NEXT:    check.guard {
// CHECK-NEXT:      check.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    %y = check.guard quiet else(%safe : i32) -> i32 attributes {note} {
// CHECK-NEXT:      check.yield %x : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
