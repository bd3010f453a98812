// RUN: gpu-opt %s -p expand-formats --split-input-file | filecheck %s

// All integers share one function.
// CHECK-LABEL: func.func @integers(
// CHECK-NEXT:    %[[WIDE:.*]] = arith.extsi %x : i32 to i64
// CHECK-NEXT:    func.call @format_i64(%[[WIDE]]) : (i64) -> (index, i64, i64, i64)
// CHECK-NEXT:    func.call @format_i64(%y)
// CHECK:       func.func private @format_i64(
// CHECK-NOT:     func.func
func.func @integers(%x: i32, %y: i64) {
  %m, %a, %b, %c = text.format %x : i32 -> i64, i64, i64
  %n, %d, %e, %f = text.format %y : i64 -> i64, i64, i64
  func.return
}

// -----

// A kernel may call it, so it needs neither a heap nor doubles. It takes no name that is in use.
// CHECK-LABEL: func.func @format_f32(
// CHECK-NEXT:    func.call @format_f32_1(%x)
// CHECK:       func.func private @format_f32_1(
// CHECK-NOT:     {{place\.|f64}}
// CHECK:         func.return
func.func @format_f32(%x: f32) {
  %n, %a, %b, %c = text.format %x : f32 -> i64, i64, i64
  func.return
}

// -----

// CHECK-LABEL: func.func @no_numbers(
// CHECK-NEXT:    text.print %s
// CHECK-NOT:     func.func
func.func @no_numbers(%s: !fa.array<i8>) {
  text.print %s
  func.return
}
