// RUN: gpu-opt %s -p optimize --split-input-file | filecheck %s

// CHECK-LABEL: func.func @total(
// CHECK-NOT:     fa.generate %
// CHECK:         fa.generate_reduce associative commutative
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    %[[X:.*]] = fa.extract %xs
// CHECK-NEXT:    %[[Y:.*]] = arith.muli %[[X]], %[[X]]
// CHECK-NEXT:    fa.yield %[[Y]]
// CHECK-NOT:     @square
func.func @total(%xs: !fa.array<i32>, %k: i32) -> i32 {
  %square = fn.lambda "square" : !fn.closure<(i32) -> i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fn.yield %y : i32
  }
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = fn.apply %square(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
    fa.yield %y : i32
  }
  %r = fa.reduce %ys init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @scalar(
// CHECK-NEXT:    func.return %x
func.func @scalar(%x: i32) -> i32 {
  func.return %x : i32
}
