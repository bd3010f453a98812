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

// -----

// CHECK-LABEL: func.func private @tiny_tasks({{.*}} attributes {no_inline}
// CHECK:         %[[WANTED:.*]] = par.wants_tasks
// CHECK-NEXT:    %[[BOTH:.*]] = arith.andi %[[WANTED]], %c
// CHECK-NEXT:    scf.if %[[BOTH]] {
// CHECK-NEXT:      par.sync if %{{.*}} {
// CHECK-NEXT:        par.spawn if %{{.*}} {
// CHECK-NEXT:          func.call @tiny_tasks
// CHECK:         } else {
// CHECK-COUNT-3:   memref.alloca
// CHECK-NEXT:      func.call @tiny_tasks
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
func.func private @tiny_tasks(%c: i1) {
  %own = memref.alloca() : memref<1xi64>
  par.sync if %c {
    par.spawn if %c {
      func.call @tiny_tasks(%c) : (i1) -> ()
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// A task may outlive the call.
// CHECK-LABEL: func.func private @not_synced(
// CHECK-NOT:     par.wants_tasks
func.func private @not_synced(%c: i1) {
  par.sync if %c {
    par.spawn {
      func.call @not_synced(%c) : (i1) -> ()
      par.yield
    }
    par.yield
  }
  func.return
}

// Threads may fall idle while the loop runs.
// CHECK-LABEL: func.func private @long_between_calls(
// CHECK-NOT:     par.wants_tasks
func.func private @long_between_calls(%n: index) {
  par.sync {
    scf.for %i = %n to %n step %n {
      par.spawn {
        func.call @long_between_calls(%i) : (index) -> ()
        par.yield
      }
    }
    par.yield
  }
  func.return
}
