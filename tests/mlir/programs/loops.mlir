func.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %u = memref.load %x[%i] : memref<?xf32>
    %v = memref.load %y[%i] : memref<?xf32>
    %p = arith.mulf %a, %u : f32
    %s = arith.addf %p, %v : f32
    memref.store %s, %y[%i] : memref<?xf32>
    scf.reduce
  }
  return
}

func.func @strided_sums(%m: memref<?x?xi32>, %low: index, %step: index) -> (i32, i32, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ten = arith.constant 10 : i32
  %bits = arith.constant 0 : i64
  %h = memref.dim %m, %c0 : memref<?x?xi32>
  %w = memref.dim %m, %c1 : memref<?x?xi32>
  %r:3 = scf.parallel (%i, %j) = (%low, %c0) to (%h, %w) step (%c1, %step)
      init (%ten, %ten, %bits) -> (i32, i32, i64) {
    %x = memref.load %m[%i, %j] : memref<?x?xi32>
    %wide = arith.extsi %x : i32 to i64
    scf.reduce(%x, %x, %wide : i32, i32, i64) {
    ^bb0(%a: i32, %b: i32):
      %s = arith.addi %a, %b : i32
      scf.reduce.return %s : i32
    }, {
    ^bb0(%a: i32, %b: i32):
      %less = arith.cmpi slt, %a, %b : i32
      %s = arith.select %less, %a, %b : i32
      scf.reduce.return %s : i32
    }, {
    ^bb0(%a: i64, %b: i64):
      %s = arith.xori %a, %b : i64
      scf.reduce.return %s : i64
    }
  }
  return %r#0, %r#1, %r#2 : i32, i32, i64
}

// Its operator, a + b + a * b, is associative, but is no single op. The body also stores.
func.func @compound(%x: memref<?xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i64
  %n = memref.dim %x, %c0 : memref<?xi64>
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%two) -> i64 {
    %v = memref.load %x[%i] : memref<?xi64>
    %even = arith.muli %v, %two : i64
    memref.store %even, %x[%i] : memref<?xi64>
    scf.reduce(%even : i64) {
    ^bb0(%a: i64, %b: i64):
      %s = arith.addi %a, %b : i64
      %p = arith.muli %a, %b : i64
      %t = arith.addi %s, %p : i64
      scf.reduce.return %t : i64
    }
  }
  return %r : i64
}

func.func @largest(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %low = arith.constant -1.0e9 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%low) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    scf.reduce(%v : f64) {
    ^bb0(%a: f64, %b: f64):
      %t = arith.maxnumf %a, %b : f64
      scf.reduce.return %t : f64
    }
  }
  return %r : f64
}

func.func @table(%m: memref<5x7xindex>) {
  scf.forall (%i, %j) = (1, 0) to (5, 7) step (2, 3) {
    %p = arith.muli %i, %j : index
    memref.store %p, %m[%i, %j] : memref<5x7xindex>
  }
  return
}

func.func @collatz(%start: i64) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %r:2 = scf.while (%n = %start, %steps = %c0) : (i64, i32) -> (i64, i32) {
    %more = arith.cmpi ne, %n, %one : i64
    scf.condition(%more) %n, %steps : i64, i32
  } do {
  ^bb0(%n: i64, %steps: i32):
    %rest = arith.remui %n, %two : i64
    %which = arith.index_cast %rest : i64 to index
    %next = scf.index_switch %which -> i64
    case 0 {
      %half = arith.divui %n, %two : i64
      scf.yield %half : i64
    }
    default {
      %more = scf.execute_region -> i64 {
        %triple = arith.muli %n, %three : i64
        %sum = arith.addi %triple, %one : i64
        scf.yield %sum : i64
      }
      scf.yield %more : i64
    }
    %count = arith.addi %steps, %c1 : i32
    scf.yield %next, %count : i64, i32
  }
  return %r#1 : i32
}

func.func @fibonacci(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %small = arith.cmpi slt, %n, %c2 : i32
  %r = scf.if %small -> i32 {
    scf.yield %n : i32
  } else {
    %a = arith.subi %n, %c1 : i32
    %b = arith.subi %n, %c2 : i32
    %x = func.call @fibonacci(%a) : (i32) -> i32
    %y = func.call @fibonacci(%b) : (i32) -> i32
    %s = arith.addi %x, %y : i32
    scf.yield %s : i32
  }
  return %r : i32
}

func.func @narrow_counter(%n: i32) -> i32 {
  %from = arith.constant -3 : i32
  %c2 = arith.constant 2 : i32
  %r = scf.for %i = %from to %n step %c2 iter_args(%s = %n) -> i32 : i32 {
    %t = arith.addi %s, %i : i32
    scf.yield %t : i32
  }
  return %r : i32
}

func.func @triangle(%m: memref<9x9xi32>, %n: index) {
  affine.for %i = 0 to 9 {
    affine.for %j = max affine_map<(i) -> (i - 3, 0)>(%i)
        to min affine_map<(i)[n] -> (i + 1, n)>(%i)[%n] step 2 {
      %k = affine.apply affine_map<(i, j) -> ((i - 5) floordiv 3 + (j - 4) ceildiv 3 * 10
                                              + (j - i) mod 5 * 100)>(%i, %j)
      %x = arith.index_cast %k : index to i32
      affine.if affine_set<(i, j) : (i + j - 4 >= 0, i mod 2 == 0)>(%i, %j) {
        affine.store %x, %m[%i, %j] : memref<9x9xi32>
      } else {
        affine.store %x, %m[%j, 8 - %i] : memref<9x9xi32>
      }
    }
  }
  return
}

func.func @blur(%x: memref<12x10xf32>, %y: memref<10x8xf32>) {
  affine.parallel (%i, %j) = (0, 0) to (10, 8) {
    %r:2 = affine.parallel (%k, %l) = (0, 0) to (3, 3) reduce ("addf", "maximumf") -> (f32, f32) {
      %v = affine.load %x[%i + %k, %j + %l] : memref<12x10xf32>
      affine.yield %v, %v : f32, f32
    }
    %d = arith.subf %r#0, %r#1 : f32
    affine.store %d, %y[%i, %j] : memref<10x8xf32>
  }
  return
}

func.func private @cbrt(f64) -> f64
func.func private @abs(i32) -> i32

func.func @c_functions(%x: f64, %n: i32) -> (f64, i32) {
  %root = func.call @cbrt(%x) : (f64) -> f64
  %size = func.call @abs(%n) : (i32) -> i32
  return %root, %size : f64, i32
}
