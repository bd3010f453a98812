// RUN: gpu-opt %s -p drop-checks --split-input-file | filecheck %s

// CHECK-LABEL: func.func @checks(
// CHECK-NEXT:    scf.if %ok {
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
func.func @checks(%ok: i1) {
  check.that %ok, "outer"
  scf.if %ok {
    check.that %ok, "inner"
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @guard(
// CHECK-NEXT:    check.guard
func.func @guard() {
  check.guard {
    check.yield
  }
  func.return
}
