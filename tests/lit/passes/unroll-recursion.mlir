// RUN: gpu-opt %s -p unroll-recursion --split-input-file | filecheck %s
// RUN: gpu-opt %s -p unroll-recursion,unroll-recursion --split-input-file | filecheck %s

// CHECK-LABEL:   func.func private @sum({{.*}} attributes {no_inline}
// CHECK-COUNT-4:   arith.subi
// CHECK-NEXT:      func.call @sum
// CHECK-COUNT-4:   arith.addi
// CHECK-NOT:       func.call
func.func private @sum(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %done = arith.cmpi sle, %n, %c1 : i64
  %total = scf.if %done -> (i64) {
    scf.yield %n : i64
  } else {
    %m = arith.subi %n, %c1 : i64
    %rest = func.call @sum(%m) : (i64) -> i64
    %all = arith.addi %n, %rest : i64
    scf.yield %all : i64
  }
  func.return %total : i64
}

// -----

// CHECK-LABEL: func.func private @large_frame(
// CHECK-NEXT:    memref.alloca
// CHECK-NEXT:    func.call @large_frame
// CHECK-NEXT:    func.return
func.func private @large_frame() {
  %own = memref.alloca() : memref<512xi64>
  func.call @large_frame() : () -> ()
  func.return
}
