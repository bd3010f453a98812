func.func @parallel(%m: memref<?x?xf32>, %n: index) -> (f32, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    memref.store %zero, %m[%i, %j] : memref<?x?xf32>
  } {note}
  %r:2 = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero, %c0) -> (f32, index) {
    %x = memref.load %m[%i, %i] : memref<?x?xf32>
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      scf.reduce.return %s : f32
    }, {
    ^bb0(%a: index, %b: index):
      %s = arith.maxsi %a, %b : index
      scf.reduce.return %s : index
    }
  }
  %q = scf.parallel (%i) = (%c0) to (%r#1) step (%c1) init (%r#0) -> f32 {
    scf.reduce(%zero : f32) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }
  }
  return %q, %r#1 : f32, index
}
func.func @forall(%m: memref<?x?xindex>, %n: index) {
  scf.forall (%i, %j) in (%n, 4) {
    memref.store %i, %m[%i, %j] : memref<?x?xindex>
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  scf.forall (%i, %j) = (1, %n) to (%n, 40) step (2, %n) {
    memref.store %i, %m[%i, %j] : memref<?x?xindex>
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return
}
func.func @sequential(%n: index, %k: i32, %c: i1, %m: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %0 = scf.for %i = %one to %k step %one iter_args(%s = %k) -> (i32) : i32 {
    %t = scf.if %c -> i32 {
      scf.yield %i : i32
    } else {
      scf.yield %s : i32
    }
    scf.yield %t : i32
  }
  %1:2 = scf.while (%a = %0) : (i32) -> (i32, i1) {
    %go = arith.cmpi slt, %a, %k : i32
    scf.condition(%go) %a, %go : i32, i1
  } do {
  ^bb0(%a: i32, %b: i1):
    %next = arith.addi %a, %one : i32
    scf.yield %next : i32
  } attributes {note}
  scf.while : () -> () {
    %x = memref.load %m[] : memref<i32>
    %go = arith.cmpi slt, %x, %k : i32
    scf.condition(%go)
  } do {
    memref.store %k, %m[] : memref<i32>
    scf.yield
  }
  %2 = scf.index_switch %n -> i32
  case 2 {
    scf.yield %1#0 : i32
  }
  default {
    scf.yield %k : i32
  }
  scf.index_switch %n
  case 0 {
    memref.store %k, %m[] : memref<i32>
    scf.yield
  }
  default {
  }
  scf.execute_region {
    memref.store %2, %m[] : memref<i32>
    scf.yield
  }
  %3 = scf.execute_region -> i32 {
    cf.cond_br %c, ^bb1, ^bb2
  ^bb1:
    scf.yield %2 : i32
  ^bb2:
    scf.yield %k : i32
  }
  return %3 : i32
}
