// RUN: gpu-opt %s --split-input-file -p widen-indices | filecheck %s

// CHECK-LABEL: func.func @matrix(
// CHECK:         %[[STRIDE:.*]] = arith.index_cast %width : i32 to index
// CHECK:         %[[LIMIT:.*]] = arith.minui %length
// CHECK:         par.for
// CHECK:           par.for
// CHECK:             %[[ROW:.*]] = arith.muli %i, %[[STRIDE]] : index
// CHECK-NEXT:        %[[AT:.*]] = arith.addi %[[ROW]], %j : index
// CHECK-NEXT:        arith.cmpi ult, %[[AT]], %[[LIMIT]]
func.func @matrix(%v: !place.buffer<none>, %n: index, %width: i32) {
  %length = place.count %v
  par.for %n {
  ^bb0(%i: index):
    par.for %n {
    ^bb1(%j: index):
      %row = arith.index_cast %i : index to i32
      %column = arith.index_cast %j : index to i32
      %start = arith.muli %row, %width : i32
      %sum = arith.addi %start, %column : i32
      %at = arith.index_cast %sum : i32 to index
      %ok = arith.cmpi ult, %at, %length : index
      check.that %ok, "{0} of {1}"(%at, %length)
      place.store "items" %v[%at] = %width : i32
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// Between the iterations that use it, the product may wrap all the way round.
// CHECK-LABEL: func.func @conditional(
// CHECK:         arith.muli %k, %width : i32
func.func @conditional(%v: !place.buffer<none>, %n: index, %width: i32) {
  par.for %n {
  ^bb0(%i: index):
    %k = arith.index_cast %i : index to i32
    %product = arith.muli %k, %width : i32
    %at = arith.index_cast %product : i32 to index
    %c = "test.op"() : () -> i1
    scf.if %c {
      place.store "items" %v[%at] = %width : i32
    }
    par.yield
  }
  func.return
}

// -----

// The counter is known to fit.
// CHECK-LABEL: func.func @round_trip(
// CHECK:         place.store "items" %v[%i]
func.func @round_trip(%v: !place.buffer<none>, %n: i16, %c: i1) {
  %count = arith.index_cast %n : i16 to index
  par.for %count {
  ^bb0(%i: index):
    %k = arith.index_cast %i : index to i16
    %at = arith.index_cast %k : i16 to index
    scf.if %c {
      place.store "items" %v[%at] = %n : i16
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @parts(
// CHECK:         arith.index_cast %start : i32 to index
// CHECK:         scf.for %k
// CHECK-NEXT:      arith.addi %{{(k, %[0-9]+|[0-9]+, %k)}} : index
func.func @parts(%xs: !place.buffer<i32>, %n: index, %start: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %i = arith.index_cast %k : index to i32
    %sum = arith.addi %start, %i : i32
    %at = arith.index_cast %sum : i32 to index
    %ok = arith.cmpi ult, %at, %n : index
    check.that %ok, "{0} of {1}"(%at, %n)
    %m = place.acquire readwrite %xs[%at, %c1] : !place.buffer<i32> -> memref<?xi32>
    memref.store %start, %m[%at] : memref<?xi32>
  }
  func.return
}
