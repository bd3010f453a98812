// RUN: gpu-opt %s -p seal-entries --split-input-file | filecheck %s

// CHECK-LABEL: func.func @called(
// CHECK-SAME:    #fn.signature<\"called\", [\"n\"], (i32) -> i32, loc(\"{{.*}}seal-entries.mlir\"
// CHECK-NEXT:    func.call @[[INNER:called_[0-9]+]](
// CHECK:         func.func private @[[INNER]](%n: i32)
// CHECK-NEXT:    func.call @[[INNER]](%n)
func.func @called(%n: i32) -> i32 {
  %r = func.call @called(%n) : (i32) -> i32
  func.return %r : i32
}

// -----

// An entry point with no callers keeps its body.
// CHECK-LABEL: func.func @uncalled(
// CHECK-SAME:    #fn.signature<\"uncalled\", [\"x\"]
// CHECK-NEXT:    func.return %x
// CHECK-NOT:     func.func
func.func @uncalled(%x: i32) -> i32 {
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func private @takes_a_closure(
// CHECK-NOT:     fn.signature
func.func @takes_a_closure(%f: !fn.closure<(i32) -> i32>) {
  func.return
}
