// RUN: gpu-opt %s -p tail-calls-to-loops --split-input-file | filecheck %s

// CHECK-LABEL: func.func @swap(
// CHECK:         func.call @swap_loop({{.*}}%{{\w+}})
// CHECK-LABEL: func.func private @swap_loop(
// CHECK-NOT:     func.call
// CHECK:         scf.while
// CHECK-NOT:     func.call
// CHECK:         scf.condition
func.func @swap(%a: i32, %b: i32) -> i32 {
  %done = arith.cmpi sle, %a, %b : i32
  %r = scf.if %done -> (i32) {
    scf.yield %a : i32
  } else {
    %s = func.call @swap(%b, %a) : (i32, i32) -> i32
    scf.yield %s : i32
  }
  func.return %r : i32
}

// -----

// Functions that call each other share one loop, which holds the parameters of both.
// CHECK-LABEL: func.func @ping(
// CHECK:         func.call @[[LOOP:\w+_loop]](
// CHECK:         func.func @pong(
// CHECK:         func.call @[[LOOP]](
// CHECK:         func.func private @[[LOOP]](
// CHECK:         scf.while
// CHECK-NOT:     func.call
func.func @ping(%n: i32) -> i32 {
  %x = arith.sitofp %n : i32 to f32
  %r = func.call @pong(%x) : (f32) -> i32
  func.return %r : i32
}
func.func @pong(%x: f32) -> i32 {
  %n = arith.fptosi %x : f32 to i32
  %r = func.call @ping(%n) : (i32) -> i32
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @work_remains(
// CHECK-NEXT:    func.call @work_remains(%n)
// CHECK-NOT:     scf.while
func.func @work_remains(%n: i32) -> i32 {
  %r = func.call @work_remains(%n) : (i32) -> i32
  %s = arith.addi %r, %n : i32
  func.return %s : i32
}
