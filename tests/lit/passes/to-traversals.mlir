// RUN: gpu-opt %s -p to-traversals --split-input-file | filecheck %s

// CHECK-LABEL: func.func @map(
// CHECK-DAG:     %[[M:.*]] = fa.length %xs
// CHECK-DAG:     %[[N:.*]] = fa.length %ys
// CHECK-NEXT:    %[[SHORTEST:.*]] = arith.minsi %[[M]], %[[N]]
// CHECK-NEXT:    fa.generate %[[SHORTEST]]
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:    %[[X:.*]] = fa.extract %xs[%[[I]]]
// CHECK-NEXT:    %[[Y:.*]] = fa.extract %ys[%[[I]]]
// CHECK-NEXT:    arith.addi %[[X]], %[[Y]]
func.func @map(%xs: !fa.array<i32>, %ys: !fa.array<i32>) -> !fa.array<i32> {
  %r = fa.map %xs, %ys : (!fa.array<i32>, !fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @filter(
// CHECK:         fa.generate
// CHECK:         %[[X:.*]] = fa.extract %xs
// CHECK-NEXT:    fa.yield_if %keep, %[[X]]
func.func @filter(%xs: !fa.array<i32>, %keep: i1) -> !fa.array<i32> {
  %r = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    fa.yield %keep : i1
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @known_neutral(
// CHECK:         %[[LEAST:.*]] = arith.constant -2147483648
// CHECK:         fa.generate_reduce associative commutative %{{.*}} init(%[[LEAST]] : i32)
// CHECK:         check.that %{{.*}}, "cannot reduce an empty array" at loc("a.hywar":3:5)
func.func @known_neutral(%xs: !fa.array<i32>) -> i32 {
  %r = fa.reduce associative commutative %xs at loc("a.hywar":3:5) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.maxsi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// A flag that says "nothing yet" makes a neutral element.
// CHECK-LABEL: func.func @no_neutral(
// CHECK-NEXT:    %[[NOTHING:.*]] = ub.poison
// CHECK-NEXT:    %[[FALSE:.*]] = arith.constant false
// CHECK:         fa.generate_scan associative %{{.*}} init(%[[NOTHING]], %[[FALSE]] : i32, i1)
func.func @no_neutral(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %r = fa.scan associative %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%a: i32, %b: i32):
    fa.yield %a : i32
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @histogram(
// CHECK:         fa.generate_histogram %{{.*}} bins %bins
// CHECK:         %[[X:.*]] = fa.extract %xs
// CHECK-NEXT:    %[[KEY:.*]] = arith.index_cast %[[X]]
// CHECK-NEXT:    fa.yield %[[KEY]]
func.func @histogram(%xs: !fa.array<i32>, %bins: index) -> !fa.array<i32> {
  %r = fa.histogram %bins, %xs : !fa.array<i32> -> !fa.array<i32>
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @reverse(
// CHECK:         %[[LAST:.*]] = arith.subi
// CHECK-NEXT:    fa.generate
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:    %[[MIRRORED:.*]] = arith.subi %[[LAST]], %[[I]]
// CHECK-NEXT:    fa.extract %xs[%[[MIRRORED]]]
func.func @reverse(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %r = fa.reverse %xs : !fa.array<i32> -> !fa.array<i32>
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @transpose(
// CHECK-DAG:     %[[ROWS:.*]] = fa.length %m
// CHECK-DAG:     %[[COLUMNS:.*]] = fa.width %m at loc("a.hywar":3:5)
// CHECK:         fa.generate %[[COLUMNS]]
// CHECK-NEXT:    ^bb0(%[[J:.*]]: index):
// CHECK-NEXT:    fa.generate %[[ROWS]]
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:    %[[ROW:.*]] = fa.extract %m[%[[I]]]
// CHECK-NEXT:    fa.extract %[[ROW]][%[[J]]]
func.func @transpose(%m: !fa.array<!fa.array<i32>>) -> !fa.array<!fa.array<i32>> {
  %r = fa.transpose %m at loc("a.hywar":3:5) : !fa.array<!fa.array<i32>> -> !fa.array<!fa.array<i32>>
  func.return %r : !fa.array<!fa.array<i32>>
}

// -----

// A slice costs nothing as it is.
// CHECK-LABEL: func.func @slice(
// CHECK-NEXT:    fa.slice %xs[%i, %n]
func.func @slice(%xs: !fa.array<i32>, %i: index, %n: index) -> !fa.array<i32> {
  %r = fa.slice %xs[%i, %n] : !fa.array<i32> -> !fa.array<i32>
  func.return %r : !fa.array<i32>
}
