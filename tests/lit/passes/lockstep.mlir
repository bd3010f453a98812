// RUN: gpu-opt %s -p par-to-loops,lockstep,lockstep --split-input-file | filecheck %s

// The last few iterations are left to a copy of the loop.
// CHECK-LABEL: func.func @independent(
// CHECK:         scf.for %{{.*}} = %{{.*}} to %[[MIDDLE:.*]] step
// CHECK:         scf.while
// CHECK:         } {llvmx.independent, llvmx.lanes = 64 : i64}
// CHECK-NEXT:    scf.for %{{.*}} = %[[MIDDLE]] to %n
// CHECK:         scf.while
// CHECK:         } {llvmx.independent, llvmx.lanes = 1 : i64}
// CHECK-NEXT:    func.return
func.func @independent(%xs: memref<?xf32>, %n: index, %limit: f32) {
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %large = scf.while (%y = %x) : (f32) -> f32 {
      %small = arith.cmpf olt, %y, %limit : f32
      scf.condition(%small) %y : f32
    } do {
    ^bb0(%z: f32):
      %square = arith.mulf %z, %z : f32
      scf.yield %square : f32
    }
    memref.store %large, %xs[%i] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// A later iteration's endless loop must not keep an earlier one from its fault.
// CHECK-LABEL: func.func @endless_and_checked(
// CHECK-NOT:     llvmx.lanes
func.func @endless_and_checked(%xs: memref<?xf32>, %n: index, %limit: f32) {
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %large = scf.while (%y = %x) : (f32) -> f32 {
      %small = arith.cmpf olt, %y, %limit : f32
      scf.condition(%small) %y : f32
    } do {
    ^bb0(%z: f32):
      %square = arith.mulf %z, %z : f32
      scf.yield %square : f32
    }
    %ok = arith.cmpf one, %large, %limit : f32
    check.that %ok, "a tie"
    par.yield
  }
  func.return
}

// -----

// This one counts towards a limit, so it ends.
// CHECK-LABEL: func.func @bounded_and_checked(
// CHECK:         llvmx.lanes
func.func @bounded_and_checked(%xs: memref<?xf32>, %n: index, %limit: f32, %most: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %large, %steps = scf.while (%y = %x, %k = %zero) : (f32, i32) -> (f32, i32) {
      %small = arith.cmpf olt, %y, %limit : f32
      %early = arith.cmpi slt, %k, %most : i32
      %both = arith.andi %small, %early : i1
      scf.condition(%both) %y, %k : f32, i32
    } do {
    ^bb0(%z: f32, %done: i32):
      %square = arith.mulf %z, %z : f32
      %next = arith.addi %done, %one : i32
      scf.yield %square, %next : f32, i32
    }
    %ok = arith.cmpf one, %large, %limit : f32
    check.that %ok, "a tie"
    par.yield
  }
  func.return
}

// -----

// The sines run ahead, and the sum keeps its order.
// CHECK-LABEL: func.func @in_order(
// CHECK:         scf.for {{.*}} iter_args(%[[BEFORE:\w+]] = %zero)
// CHECK:         %[[ROOM:.*]] = memref.alloca() : memref<64xf32>
// CHECK:         %[[SINE:.*]] = math.sin
// CHECK-NEXT:    memref.store %[[SINE]], %[[ROOM]]
// CHECK-NEXT:    } {llvmx.independent, llvmx.lanes = 16 : i64}
// CHECK-NEXT:    scf.for {{.*}} iter_args(%[[SUM:\w+]] = %[[BEFORE]])
// CHECK:         %[[TERM:.*]] = memref.load %[[ROOM]]
// CHECK-NEXT:    arith.addf %[[SUM]], %[[TERM]] : f32
func.func @in_order(%xs: memref<?xf32>, %from: index, %n: index, %zero: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %from to %n step %c1 iter_args(%sum = %zero) -> (f32) {
    %x = memref.load %xs[%i] : memref<?xf32>
    %sine = math.sin %x : f32
    %next = arith.addf %sum, %sine : f32
    scf.yield %next : f32
  }
  func.return %r : f32
}

// -----

// CHECK-LABEL: func.func @may_read_what_it_wrote(
// CHECK-NOT:     llvmx.lanes
func.func @may_read_what_it_wrote(%xs: memref<?xf32>, %ys: memref<?xf32>, %from: index, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %from to %n step %c1 {
    %x = memref.load %xs[%i] : memref<?xf32>
    %sine = math.sin %x : f32
    memref.store %sine, %ys[%i] : memref<?xf32>
  }
  func.return
}

// -----

// This check may be all that stops the loop before a load goes astray.
// CHECK-LABEL: func.func @check_must_wait(
// CHECK-NOT:     llvmx.lanes
func.func @check_must_wait(%xs: memref<?xf32>, %from: index, %n: index, %zero: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %from to %n step %c1 iter_args(%sum = %zero) -> (f32) {
    %ok = arith.cmpf oge, %sum, %zero : f32
    check.that %ok, "negative"
    %x = memref.load %xs[%i] : memref<?xf32>
    %sine = math.sin %x : f32
    %next = arith.addf %sum, %sine : f32
    scf.yield %next : f32
  }
  func.return %r : f32
}

// -----

// CHECK-LABEL: func.func @calls_c(
// CHECK-NOT:     llvmx.lanes
func.func @calls_c(%xs: memref<?xf32>, %n: index) {
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %sine = math.sin %x : f32
    ffi.call "observe"(%sine) : (f32) -> ()
    par.yield
  }
  func.return
}

// -----

// LLVM vectorises this by itself.
// CHECK-LABEL: func.func @plain(
// CHECK-NOT:     llvmx.lanes
func.func @plain(%xs: memref<?xf32>, %n: index) {
  par.for %n {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %xs[%i] : memref<?xf32>
    par.yield
  }
  func.return
}
