// RUN: gpu-opt %s -p import-upstream,import-upstream --split-input-file --verify-diagnostics | filecheck %s

// A second import changes nothing.
// CHECK:       module {
// CHECK-LABEL: func.func @divide(
// CHECK-SAME:    fn.signature
// CHECK:         "division by zero"
// CHECK-NOT:     "division by zero"
// CHECK:         return
func.func @divide(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  func.return %q : i32
}

// -----

func.func @unsupported(%n: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    // expected-error @below {{the op 'gpu.dynamic_shared_memory' is not supported}}
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.terminator
  }
  func.return
}
