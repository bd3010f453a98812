// RUN: gpu-opt %s -p inline --split-input-file | filecheck %s

// CHECK-LABEL: func.func @twice(
// CHECK-NEXT:    %[[Y:.*]] = arith.addi %x, %x
// CHECK-NEXT:    %[[Z:.*]] = arith.addi %[[Y]], %[[Y]]
// CHECK-NEXT:    func.return %[[Z]]
// CHECK-NOT:     @double
func.func @twice(%x: i32) -> i32 {
  %y = func.call @double(%x) : (i32) -> i32
  %z = func.call @double(%y) : (i32) -> i32
  func.return %z : i32
}
func.func private @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  func.return %y : i32
}

// -----

// One function of a cycle stays, and takes in the others.
// CHECK-LABEL: func.func @cycle(
// CHECK-NEXT:    func.call @ping(
// CHECK-LABEL: func.func private @ping(
// CHECK-NEXT:    func.call @ping(
// CHECK-NOT:     @pong
func.func @cycle() {
  func.call @ping() : () -> ()
  func.return
}
func.func private @ping() {
  func.call @pong() : () -> ()
  func.return
}
func.func private @pong() {
  func.call @ping() : () -> ()
  func.return
}

// -----

// CHECK-LABEL: func.func @external(
// CHECK-NEXT:    func.call @declared(
func.func @external() {
  func.call @declared() : () -> ()
  func.return
}
func.func private @declared()

// -----

// CHECK-LABEL: func.func @marked(
// CHECK-NEXT:    func.call @kept(
func.func @marked() {
  func.call @kept() : () -> ()
  func.return
}
func.func private @kept() attributes {no_inline} {
  func.return
}
