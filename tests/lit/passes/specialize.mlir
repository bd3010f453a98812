// RUN: gpu-opt %s -p specialize --split-input-file | filecheck %s

// CHECK-LABEL: func.func @known(
// CHECK-NEXT:    func.call @[[COPY:call_[0-9]+]](%k, %x)
// CHECK-NOT:     func.func private @call(
// CHECK:         func.func private @[[COPY]](%[[K:\w+]]: i32, %[[X:\w+]]: i32)
// CHECK-NEXT:    func.call @add(%[[K]], %[[X]])
func.func @known(%k: i32, %x: i32) -> i32 {
  %f = fn.closure @add(%k : i32) : !fn.closure<(i32) -> i32>
  %y = func.call @call(%f, %x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
func.func private @add(%k: i32, %x: i32) -> i32 {
  %y = arith.addi %k, %x : i32
  func.return %y : i32
}
func.func private @call(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}

// -----

// CHECK-LABEL: func.func @curried(
// CHECK-NEXT:    %[[Y:.*]] = func.call @add(%k, %x)
// CHECK-NEXT:    func.return %[[Y]]
// CHECK-NOT:     @adder
func.func @curried(%k: i32, %x: i32) -> i32 {
  %f = func.call @adder(%k) : (i32) -> !fn.closure<(i32) -> i32>
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
func.func private @adder(%k: i32) -> !fn.closure<(i32) -> i32> {
  %f = fn.closure @add(%k : i32) : !fn.closure<(i32) -> i32>
  func.return %f : !fn.closure<(i32) -> i32>
}
func.func private @add(%k: i32, %x: i32) -> i32 {
  %y = arith.addi %k, %x : i32
  func.return %y : i32
}

// -----

// CHECK-LABEL: func.func @unknown(
// CHECK-NEXT:    func.call @call(%f, %x)
// CHECK-LABEL: func.func private @call(
// CHECK-NEXT:    fn.apply %f(%x)
func.func @unknown(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  %y = func.call @call(%f, %x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
func.func private @call(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}
