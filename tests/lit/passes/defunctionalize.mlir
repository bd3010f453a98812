// RUN: gpu-opt %s -p defunctionalize --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @chosen(
// CHECK:         %[[ADD:.*]] = arith.constant 0
// CHECK:         %f = rec.make(%[[ADD]], %k)
// CHECK:         %[[SAME:.*]] = arith.constant 1
// CHECK:         %g = rec.make(%[[SAME]],
// CHECK-NEXT:    %h = arith.select %c, %f, %g : tuple<i32, i32>
// CHECK-NEXT:    func.call @apply(%h, %k)
// CHECK-LABEL: func.func private @apply(
// CHECK:         scf.if
// CHECK:         func.call @add(
// CHECK:         else
// CHECK:         func.call @same(
func.func @chosen(%c: i1, %k: i32) -> i32 {
  %f = fn.closure @add(%k : i32) : !fn.closure<(i32) -> i32>
  %g = fn.closure @same() : !fn.closure<(i32) -> i32>
  %h = arith.select %c, %f, %g : !fn.closure<(i32) -> i32>
  %y = fn.apply %h(%k) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
func.func private @add(%k: i32, %x: i32) -> i32 {
  %y = arith.addi %k, %x : i32
  func.return %y : i32
}
func.func private @same(i32) -> i32

// -----

// A closure that captures one of its own type would have no fixed size.
// CHECK-LABEL: func.func private @wraps(%f: tuple<i32, !rec.box>)
// CHECK:         rec.box(%f : tuple<i32, !rec.box>)
// CHECK-LABEL: func.func private @apply(
// CHECK:         %[[INNER:.*]] = rec.unbox
// CHECK-NEXT:    func.call @call(%[[INNER]],
func.func private @wraps(%f: !fn.closure<(i32) -> i32>) -> !fn.closure<(i32) -> i32> {
  %g = fn.closure @call(%f : !fn.closure<(i32) -> i32>) : !fn.closure<(i32) -> i32>
  func.return %g : !fn.closure<(i32) -> i32>
}
func.func private @call(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}

// -----

// CHECK-LABEL: func.func @first_order(
// CHECK-NEXT:    func.return %p
// CHECK-NOT:     @apply
func.func @first_order(%p: tuple<>) -> tuple<> {
  func.return %p : tuple<>
}

// -----

func.func @not_lifted() {
  // expected-error @below {{this function has not been lifted: run lift-lambdas first}}
  %f = fn.lambda "f" : !fn.closure<() -> ()> { fn.yield }
  func.return
}
