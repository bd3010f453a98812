// RUN: gpu-opt %s --split-input-file -p distribute --verify-diagnostics | filecheck %s
// RUN: gpu-opt %s --split-input-file -p distribute --verify-diagnostics | gpu-opt --split-input-file -p distribute | filecheck %s

// A map needs no collective, and this one not even the length.
// CHECK-LABEL: func.func @map(
// CHECK:         %[[COUNT:.*]] = fa.length %xs
// CHECK:         %[[YS:.*]] = fa.generate %[[COUNT]]
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:      fa.extract %xs[%[[I]]]
// CHECK-NOT:     place.
// CHECK:         func.return %[[YS]]
func.func @map(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fa.yield %y : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// A filter and a sum stay one loop, and two reductions share an exchange.
// CHECK-LABEL: func.func @sums(
// CHECK-NOT:     fa.generate %
// CHECK:         %[[A:[^ ]*]] = fa.generate_reduce
// CHECK:           fa.yield_if
// CHECK-NOT:     place.exchange
// CHECK:         %[[B:[^ ]*]] = fa.generate_reduce
// CHECK:         place.exchange({{.*}}%[[A]], %[[B]] :
// CHECK-NOT:     place.exchange
// CHECK:         func.return
func.func @sums(%xs: !fa.array<i32>, %ys: !fa.array<i32>) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %kept = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %positive = arith.cmpi sgt, %x, %zero : i32
    fa.yield %positive : i1
  }
  %a = fa.reduce %kept init(%zero : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%s: i32, %x: i32):
    %t = arith.addi %s, %x : i32
    fa.yield %t : i32
  }
  %b = fa.reduce %ys init(%zero : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%s: i32, %x: i32):
    %t = arith.addi %s, %x : i32
    fa.yield %t : i32
  }
  func.return %a, %b : i32, i32
}

// -----

// Each rank makes its share of a range, with the indices of the whole.
// CHECK-LABEL: func.func @range(
// CHECK:         %{{.*}}, %[[RANKS:.*]] = place.rank
// CHECK:         arith.divui %n, %[[RANKS]]
// CHECK:         fa.generate
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:      %[[GLOBAL:.*]] = arith.addi %{{.*}}, %[[I]]
// CHECK-NEXT:      fa.yield %[[GLOBAL]]
func.func @range(%n: index) -> !fa.array<index> {
  %is = fa.generate %n -> !fa.array<index> {
  ^bb0(%i: index):
    fa.yield %i : index
  }
  func.return %is : !fa.array<index>
}

// -----

// Neighbours come in one fetch.
// CHECK-LABEL: func.func @differences(
// CHECK:         %[[NEAR:.*]] = place.fetch
// CHECK-NOT:     place.fetch
// CHECK:           fa.extract %[[NEAR]]
// CHECK:           fa.extract %[[NEAR]]
func.func @differences(%xs: !fa.array<i32>, %n: index) -> !fa.array<i32> {
  %one = arith.constant 1 : index
  %ds = fa.generate %n -> !fa.array<i32> {
  ^bb0(%i: index):
    %next = arith.addi %i, %one : index
    %a = fa.extract %xs[%next] : !fa.array<i32> -> i32
    %b = fa.extract %xs[%i] : !fa.array<i32> -> i32
    %d = arith.subi %a, %b : i32
    fa.yield %d : i32
  }
  func.return %ds : !fa.array<i32>
}

// -----

// A table is gathered once, before the loop, while the array that the loop carries stays split.
// CHECK-LABEL: func.func @chase(
// CHECK:         %[[TABLE:.*]] = place.gather
// CHECK:         scf.for {{.*}} -> (!place.split<index>)
// CHECK-NEXT:      place.block
// CHECK-NOT:       place.gather
// CHECK:             fa.extract %[[TABLE]]
// CHECK:           place.join
func.func @chase(%table: !fa.array<index>, %is: !fa.array<index>, %n: index) -> !fa.array<index> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = scf.for %k = %zero to %n step %one iter_args(%js = %is) -> (!fa.array<index>) {
    // expected-remark @below {{split over the ranks}}
    %next = fa.map %js : (!fa.array<index>) -> !fa.array<index> {
    ^bb0(%j: index):
      // expected-remark @below {{'table' is gathered on every rank: the loop that uses it may read any part}}
      %x = fa.extract %table[%j] : !fa.array<index> -> index
      fa.yield %x : index
    }
    scf.yield %next : !fa.array<index>
  }
  func.return %last : !fa.array<index>
}

// -----

// An array that a loop changes is gathered before it.
// CHECK-LABEL: func.func @changes(
// CHECK:         %[[WHOLE:.*]] = place.gather
// CHECK-NEXT:    scf.for {{.*}} = %[[WHOLE]]) -> (!fa.array<index>)
// CHECK-NEXT:      fa.update
// CHECK:         fa.slice
func.func @changes(%xs: !fa.array<index>, %n: index) -> !fa.array<index> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = scf.for %k = %zero to %n step %one iter_args(%ys = %xs) -> (!fa.array<index>) {
    %zs = fa.update %ys[%k] = %k : !fa.array<index>, index -> !fa.array<index>
    scf.yield %zs : !fa.array<index>
  }
  func.return %last : !fa.array<index>
}

// -----

// The ranks take turns at an operator that is not associative.
// CHECK-LABEL: func.func @turns(
// CHECK:         scf.for %{{.*}} iter_args(%[[SO_FAR:.*]] = %first)
// CHECK:           %[[NEXT:.*]] = scf.if
// CHECK-NEXT:        fa.generate_reduce %{{.*}} init(%[[SO_FAR]] : f32)
// CHECK:           place.exchange(%[[NEXT]] : f32)
func.func @turns(%xs: !fa.array<f32>, %first: f32) -> f32 {
  %r = fa.reduce %xs init(%first : f32) : (!fa.array<f32>) -> f32 {
  ^bb0(%s: f32, %x: f32):
    %t = arith.divf %x, %s : f32
    fa.yield %t : f32
  }
  func.return %r : f32
}

// -----

// CHECK-LABEL: func.func @histogram(
// CHECK:         %[[MINE:.*]] = fa.generate_histogram
// CHECK:         place.total %[[MINE]]
func.func @histogram(%xs: !fa.array<i32>, %n: index) -> !fa.array<i32> {
  %counts = fa.histogram %n, %xs : !fa.array<i32> -> !fa.array<i32>
  func.return %counts : !fa.array<i32>
}

// -----

// A short loop is not worth a collective.
// CHECK-LABEL: func.func @short(
// CHECK-NOT:     place.
// CHECK:         func.return
func.func @short(%zero: index) -> index {
  %n = arith.constant 10 : index
  %sum = fa.generate_reduce associative %n init(%zero : index) -> index {
  ^bb0(%i: index):
    fa.yield %i : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    fa.yield %c : index
  }
  func.return %sum : index
}

// -----

// A check that waits for a later exchange takes along the reads that it guards.
// CHECK-LABEL: func.func @guarded(
// CHECK-NOT:     place.fetch
// CHECK:         fa.generate_reduce
// CHECK-NOT:     place.fetch
// CHECK:         check.that
// CHECK-NEXT:    place.fetch
func.func @guarded(%xs: !fa.array<index>, %ys: !fa.array<index>) -> (index, index) {
  %five = arith.constant 5 : index
  %n = fa.length %ys : !fa.array<index>
  %m = fa.length %xs : !fa.array<index>
  %zero = arith.constant 0 : index
  %k = fa.generate_reduce associative %m init(%zero : index) -> index {
  ^bb0(%i: index):
    fa.yield %n : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    fa.yield %c : index
  }
  %both = arith.minui %k, %n : index
  %fits = arith.cmpi ult, %five, %both : index
  check.that %fits, "too short"
  %y = fa.extract %ys[%five] : !fa.array<index> -> index
  %sum = fa.generate_reduce associative %n init(%zero : index) -> index {
  ^bb0(%i: index):
    %z = fa.extract %ys[%i] : !fa.array<index> -> index
    %term = arith.muli %z, %m : index
    fa.yield %term : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    fa.yield %c : index
  }
  func.return %y, %sum : index, index
}
