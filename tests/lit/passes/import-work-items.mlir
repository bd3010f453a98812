// RUN: gpu-opt %s -p import-launches,import-work-items --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @kernel(
// CHECK:         par.groups
// CHECK:           %[[ALL:.*]] = par.local %n
// CHECK:           par.barrier
// CHECK:           memref.store %tx, %[[ALL]][%tx]
// CHECK-NEXT:      par.barrier
// CHECK:           par.group_reduce
func.func @kernel(%n: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %i = gpu.thread_id x
    gpu.barrier
    %sum = gpu.all_reduce %i {
    ^bb0(%a: index, %b: index):
      %s = arith.addi %a, %b : index
      gpu.yield %s : index
    } : (index) -> index
    gpu.terminator
  }
  func.return
}

// -----

func.func @on_the_host() -> index {
  // expected-error @below {{'gpu.thread_id' must be in a launch}}
  %i = gpu.thread_id x
  func.return %i : index
}
