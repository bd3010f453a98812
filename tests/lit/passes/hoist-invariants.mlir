// RUN: gpu-opt %s -p hoist-invariants --split-input-file | filecheck %s

// CHECK-LABEL: func.func @invariant(
// CHECK-NEXT:    %square = arith.muli %k, %k
// CHECK-NEXT:    fa.map
// CHECK-NEXT:    ^bb0(%x: i32):
// CHECK-NEXT:    arith.addi %x, %square
func.func @invariant(%xs: !fa.array<i32>, %k: i32) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %square = arith.muli %k, %k : i32
    %y = arith.addi %x, %square : i32
    fa.yield %y : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// The reduction faults on an empty array, which it must not do if the map is empty.
// CHECK-LABEL: func.func @may_fault(
// CHECK-NEXT:    %[[N:.*]] = fa.length %xs
// CHECK:         %[[RUNS:.*]] = arith.cmpi sgt, %[[N]],
// CHECK-NEXT:    %[[TOTAL:.*]] = scf.if %[[RUNS]]
// CHECK-NEXT:    fa.reduce %others
// CHECK:         fa.map %xs
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    fa.yield %[[TOTAL]]
func.func @may_fault(%xs: !fa.array<i32>, %others: !fa.array<i32>) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %total = fa.reduce %others : (!fa.array<i32>) -> i32 {
    ^bb0(%a: i32, %b: i32):
      fa.yield %b : i32
    }
    fa.yield %total : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @behind_a_check(
// CHECK-NEXT:    fa.map
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    check.that
// CHECK-NEXT:    arith.divsi
func.func @behind_a_check(%xs: !fa.array<i32>, %k: i32, %ok: i1) -> !fa.array<i32> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    check.that %ok, "division by zero"
    %y = arith.divsi %k, %k : i32
    fa.yield %y : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// A table leaves a kernel, but real work would leave the device.
// CHECK-LABEL: func.func @kernel(
// CHECK-NEXT:    %table = fa.literal
// CHECK-NEXT:    fa.forall
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    fa.reduce
func.func @kernel(%xs: !fa.array<i32>, %n: index, %k: i32) -> !fa.array<i32> {
  %ys = fa.forall %n -> !fa.array<i32> {
  ^bb0(%i: index):
    %table = fa.literal[%k, %k : i32, i32] : !fa.array<i32>
    %total = fa.reduce %xs init(%k : i32) : (!fa.array<i32>) -> i32 {
    ^bb0(%a: i32, %b: i32):
      fa.yield %b : i32
    }
    fa.yield %total : i32
  }
  func.return %ys : !fa.array<i32>
}

// -----

// Each element would have to copy the array, and needs a variable of its own.
// CHECK-LABEL: func.func @changed(
// CHECK-NEXT:    fa.map
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    fa.literal
// CHECK-NEXT:    rec.cell
func.func @changed(%xs: !fa.array<i32>, %i: index, %k: i32) -> !fa.array<!rec.box> {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<!rec.box> {
  ^bb0(%x: i32):
    %a = fa.literal[%k, %k : i32, i32] : !fa.array<i32>
    %v = rec.cell(%k : i32)
    %b = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
    fa.yield %v : !rec.box
  }
  func.return %ys : !fa.array<!rec.box>
}
