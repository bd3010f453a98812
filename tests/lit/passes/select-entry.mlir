// RUN: gpu-opt %s -p 'select-entry{entry=g}' --split-input-file --verify-diagnostics | filecheck %s

// What the chosen entry point calls becomes private, and the rest goes.
// CHECK:         fn.default_entry = "g"
// CHECK-NEXT:    func.func private @f(
// CHECK-NOT:     @unused
// CHECK:         func.func @g(
// CHECK-NOT:     @unused
func.func @f() {
  func.return
}
func.func @unused() {
  func.return
}
func.func @g() {
  func.call @f() : () -> ()
  func.return
}

// -----

// expected-error @unknown {{there is no entry point called 'g'}}
func.func private @g() {
  func.return
}
