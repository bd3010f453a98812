// RUN: gpu-opt %s --split-input-file -p tally-updates,tally-updates --verify-diagnostics --remarks | filecheck %s

// Two iterations may now touch one element, so the loop no longer says that they cannot.
// CHECK-LABEL: func.func @histogram(
// CHECK:         %tally = memref.alloca
// CHECK:         scf.if
// CHECK:           memref.store %{{.*}}, %tally[%key]
// CHECK:         } else {
// CHECK-NEXT:      par.update add %counts[%key]
// CHECK-NOT:     llvmx.independent
// CHECK:         par.update add %counts
// CHECK-NOT:     memref.alloca
func.func @histogram(%keys: memref<?xindex>, %counts: memref<?xi32>, %n: index, %one: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  par.chunks %n {
  ^bb0(%chunk: index):
    scf.for %i = %c0 to %n step %c1 {
      %key = memref.load %keys[%i] : memref<?xindex>
      // expected-remark @below {{tallied in the memory of each thread}}
      %old = par.update add %counts[%key], %one : memref<?xi32>, i32 -> i32
    } {llvmx.independent}
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @looks(
// CHECK-NOT:     memref.alloca
func.func @looks(%counts: memref<?xi32>, %flags: memref<?xi64>, %n: index, %one: i32, %zero: i64) {
  par.chunks %n {
  ^bb0(%chunk: index):
    %old = par.update add %counts[%chunk], %one : memref<?xi32>, i32 -> i32
    %flag = par.update keep %flags[%chunk], %zero : memref<?xi64>, i64 -> i64
    "test.op"(%flag) : (i64) -> ()
    par.yield
  }
  func.return
}

// -----

// The tally is the chunk's, so a loop around the chunks has no bearing on it.
// CHECK-LABEL: func.func @repeated(
// CHECK:         scf.for
// CHECK:           memref.store %one, %counts[%c0]
// CHECK:           par.chunks
// CHECK:             %tally = memref.alloca
// CHECK:             memref.store %{{.*}}, %tally[%chunk]
func.func @repeated(%counts: memref<?xi32>, %n: index, %one: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %round = %c0 to %n step %c1 {
    memref.store %one, %counts[%c0] : memref<?xi32>
    par.chunks %n {
    ^bb0(%chunk: index):
      // expected-remark @below {{tallied in the memory of each thread}}
      %old = par.update add %counts[%chunk], %one : memref<?xi32>, i32 -> i32
      par.yield
    }
  }
  func.return
}

// -----

// The flag cannot be put off, and must not be set before the count that precedes it.
// CHECK-LABEL: func.func @signals(
// CHECK-NOT:     memref.alloca
// CHECK:         par.update add %counts[%chunk]
// CHECK-NEXT:    par.update replace %flags[%chunk]
func.func @signals(%counts: memref<?xi32>, %flags: memref<?xi64>, %n: index, %one: i32, %set: i64) {
  par.chunks %n {
  ^bb0(%chunk: index):
    %old = par.update add %counts[%chunk], %one : memref<?xi32>, i32 -> i32
    %flag = par.update replace %flags[%chunk], %set : memref<?xi64>, i64 -> i64
    par.yield
  }
  func.return
}

// -----

// Whoever sees the flag must see the count, however the flag is set.
// CHECK-LABEL: func.func @volatile_flag(
// CHECK-NOT:     memref.alloca
// CHECK:         par.update add %counts[%chunk]
// CHECK-NEXT:    simt.store
func.func @volatile_flag(%counts: memref<?xi32>, %flags: memref<?xi64>, %n: index, %one: i32, %set: i64) {
  par.chunks %n {
  ^bb0(%chunk: index):
    %old = par.update add %counts[%chunk], %one : memref<?xi32>, i32 -> i32
    simt.store %set, %flags[%chunk] : i64, memref<?xi64>
    par.yield
  }
  func.return
}
