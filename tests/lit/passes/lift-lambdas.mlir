// RUN: gpu-opt %s -p lift-lambdas --split-input-file | filecheck %s

// A value is captured, but a constant is copied.
// CHECK-LABEL: func.func @captures(
// CHECK:         fn.closure @scale(%k : i32)
// CHECK-LABEL: func.func private @scale(%k: i32, %x: i32) -> i32
// CHECK-NEXT:    %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT:    %y = arith.muli %x, %k
// CHECK-NEXT:    %z = arith.addi %y, %[[ONE]]
// CHECK-NEXT:    func.return %z
func.func @captures(%k: i32) -> !fn.closure<(i32) -> i32> {
  %one = arith.constant 1 : i32
  %f = fn.lambda "scale" : !fn.closure<(i32) -> i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %k : i32
    %z = arith.addi %y, %one : i32
    fn.yield %z : i32
  }
  func.return %f : !fn.closure<(i32) -> i32>
}

// -----

// A recursive function does not capture itself: it is put together again inside.
// CHECK-LABEL: func.func @recursive(
// CHECK-NEXT:    fn.closure @again(%k : i32)
// CHECK-LABEL: func.func private @again(%k: i32, %x: i32)
// CHECK-NEXT:    %[[SELF:.*]] = fn.closure @again(%k : i32)
// CHECK-NEXT:    fn.apply %[[SELF]](%k)
func.func @recursive(%k: i32) -> !fn.closure<(i32) -> i32> {
  %f = fn.letrec ["again"] : !fn.closure<(i32) -> i32> {
  ^bb0(%self: !fn.closure<(i32) -> i32>, %x: i32):
    %y = fn.apply %self(%k) : (!fn.closure<(i32) -> i32>, i32) -> i32
    fn.yield %y : i32
  }
  func.return %f : !fn.closure<(i32) -> i32>
}

// -----

// CHECK-LABEL: func.func @only_applies(
// CHECK-NEXT:    fn.apply %f(%x)
// CHECK-NOT:     func.func
func.func @only_applies(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
