// RUN: gpu-opt %s -p reduce-in-rounds,reduce-in-rounds --split-input-file | filecheck %s

// CHECK-LABEL: func.func @last_nonzero(
// CHECK:         %[[MOST:.*]] = par.reduce %{{.*}} on host neutral(%zero
// CHECK:           simd.prefetch %xs
// CHECK:           %[[FOURS:.*]] = memref.alloca() : memref<64xi32>
// CHECK-COUNT-4:     memref.load %xs
// CHECK:             memref.store %{{.*}}, %[[FOURS]][
// CHECK:           %[[EIGHTS:.*]] = memref.alloca() : memref<32xi32>
// CHECK:             %[[LEFT:.*]] = memref.load %[[FOURS]][
// CHECK:             %[[RIGHT:.*]] = memref.load %[[FOURS]][
// CHECK:             %[[BOTH:.*]] = arith.select %{{.*}}, %[[LEFT]], %[[RIGHT]]
// CHECK-NEXT:        memref.store %[[BOTH]], %[[EIGHTS]][
// CHECK:           %[[SIXTEENS:.*]] = memref.alloca() : memref<16xi32>
// CHECK:           %[[BATCH:.*]] = scf.for {{.*}} = %zero)
// CHECK-NEXT:        memref.load %[[SIXTEENS]][
// CHECK:           par.yield %[[BATCH]]
// CHECK:         %[[ALL:.*]] = scf.for {{.*}} = %[[MOST]])
// CHECK:           memref.load %xs
// CHECK:         func.return %[[ALL]]
func.func @last_nonzero(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce %n on host neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %is_zero = arith.cmpi eq, %b, %zero : i32
    %c = arith.select %is_zero, %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// Lanes can each keep a total.
// CHECK-LABEL: func.func @commutative(
// CHECK-NOT:     scf.for
// CHECK:         func.return %r
func.func @commutative(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce commutative %n on host neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %is_zero = arith.cmpi eq, %b, %zero : i32
    %c = arith.select %is_zero, %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// LLVM knows that this one commutes.
// CHECK-LABEL: func.func @plain(
// CHECK-NOT:     scf.for
// CHECK:         func.return %r
func.func @plain(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce %n on host neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// One thread runs this, perhaps in lanes with others.
// CHECK-LABEL: func.func @nested(
// CHECK-NOT:     scf.for
// CHECK:         func.return %r
func.func @nested(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce %n neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %is_zero = arith.cmpi eq, %b, %zero : i32
    %c = arith.select %is_zero, %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// An early exit would keep the rounds from vectorising.
// CHECK-LABEL: func.func @checked(
// CHECK-NOT:     scf.for
// CHECK:         func.return %r
func.func @checked(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce %n on host neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    %ok = arith.cmpi sge, %x, %zero : i32
    check.that %ok, "negative"
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %is_zero = arith.cmpi eq, %b, %zero : i32
    %c = arith.select %is_zero, %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}

// -----

// Only a body without effects is copied.
// CHECK-LABEL: func.func @writes(
// CHECK-NOT:     scf.for
// CHECK:         func.return %r
func.func @writes(%xs: memref<?xi32>, %n: index, %zero: i32) -> i32 {
  %r = par.reduce %n on host neutral(%zero : i32) -> i32 {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xi32>
    memref.store %zero, %xs[%i] : memref<?xi32>
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    %is_zero = arith.cmpi eq, %b, %zero : i32
    %c = arith.select %is_zero, %a, %b : i32
    par.yield %c : i32
  }
  func.return %r : i32
}
