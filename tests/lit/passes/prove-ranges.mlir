// RUN: gpu-opt %s -p prove-ranges,prove-ranges --split-input-file | filecheck %s

// The guard bounds the index, so the host compares two numbers. The other version keeps the check.
// CHECK-LABEL: func.func @guarded(
// CHECK:         %[[FITS:.*]] = arith.cmpi sge, %length, %n
// CHECK:         scf.if
// CHECK-NEXT:      par.groups(%count) of(%c64) attributes {check.foreseen} {
// CHECK-NOT:         check.that
// CHECK:         } else {
// CHECK-NEXT:      par.groups(%count) of(%c64) attributes {check.foreseen, check.cold} {
// CHECK:             check.that
// CHECK-NOT:     par.groups
func.func @guarded(%xs: memref<?xindex>, %length: index, %count: index, %n: index) {
  %c64 = arith.constant 64 : index
  par.groups(%count) of(%c64) {
  ^bb0(%group: index, %item: index):
    %first = arith.muli %group, %c64 : index
    %i = arith.addi %first, %item : index
    %wanted = arith.cmpi slt, %i, %n : index
    scf.if %wanted {
      %inside = arith.cmpi ult, %i, %length : index
      check.that %inside, "outside"
      memref.store %i, %xs[%i] : memref<?xindex>
    }
    par.yield
  }
  func.return
}

// -----

// What always holds needs no test, and no second version: here by induction on a halving gap.
// CHECK-LABEL: func.func @tree(
// CHECK-NOT:     check.that
// CHECK:         par.groups
// CHECK-NOT:     check.that
// CHECK-NOT:     check.cold
func.func @tree(%count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  par.groups(%count) of(%c64) {
  ^bb0(%group: index, %item: index):
    %t = par.local %c64 : memref<?xindex, 3 : i32>
    %last = scf.while (%next = %c32) : (index) -> index {
      %more = arith.cmpi sgt, %next, %c0 : index
      scf.condition(%more) %next : index
    } do {
    ^bb0(%gap: index):
      %works = arith.cmpi slt, %item, %gap : index
      scf.if %works {
        %other = arith.addi %item, %gap : index
        %inside = arith.cmpi ult, %other, %c64 : index
        check.that %inside, "outside"
        %x = memref.load %t[%other] : memref<?xindex, 3 : i32>
        memref.store %x, %t[%item] : memref<?xindex, 3 : i32>
      }
      par.barrier
      %half = arith.shrsi %gap, %c1 : index
      scf.yield %half : index
    }
    par.yield
  }
  func.return
}

// -----

// A loaded index keeps its check, and so does one that is sure to fail in some item.
// CHECK-LABEL: func.func @unknown(
// CHECK:         check.that %{{.*}}, "loaded"
// CHECK:         check.that %{{.*}}, "before the start"
func.func @unknown(%xs: memref<?xindex>, %length: index, %count: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  par.groups(%count) of(%c64) {
  ^bb0(%group: index, %item: index):
    %loaded = memref.load %xs[%item] : memref<?xindex>
    %first = arith.cmpi ult, %loaded, %length : index
    check.that %first, "loaded"
    %before = arith.subi %item, %c1 : index
    %second = arith.cmpi ult, %before, %length : index
    check.that %second, "before the start"
    memref.store %before, %xs[%loaded] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// On the host, a 32-bit position that cannot wrap is computed as an index.
// CHECK-LABEL: func.func @widened(
// CHECK:         par.for %rows attributes {check.foreseen} {
// CHECK-NEXT:    ^bb0(%[[ROW:.*]]: index):
// CHECK:           %[[AT:.*]] = arith.muli %[[ROW]], %{{.*}} : index
// CHECK-NEXT:      memref.store %width, %xs[%[[AT]]]
// CHECK:         } else {
// CHECK:           arith.muli %{{.*}}, %width : i32
func.func @widened(%xs: memref<?xi32>, %rows: index, %width: i32) {
  par.for %rows attributes {check.foresee} {
  ^bb0(%row: index):
    %y = arith.index_cast %row : index to i32
    %product = arith.muli %y, %width : i32
    %at = arith.index_cast %product : i32 to index
    memref.store %width, %xs[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// On a device, a loop with a 32-bit bound counts in 32 bits, and a 32-bit index is checked in them.
// CHECK-LABEL: func.func @narrowed(
// CHECK:         %[[LEAST:.*]] = arith.minui %length
// CHECK-NEXT:    %[[LIMIT:.*]] = arith.index_cast %[[LEAST]] : index to i32
// CHECK:         scf.for %{{.*}} to %n step %{{.*}} : i32 {
// CHECK:           arith.cmpi ult, %column, %[[LIMIT]] : i32
func.func @narrowed(%xs: memref<?xi32>, %length: index, %count: index, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %stop = arith.index_cast %n : i32 to index
  par.groups(%count) of(%c1) on device {
  ^bb0(%group: index, %item: index):
    scf.for %k = %c0 to %stop step %c1 {
      %column = memref.load %xs[%k] : memref<?xi32>
      %at = arith.index_cast %column : i32 to index
      %inside = arith.cmpi ult, %at, %length : index
      check.that %inside, "outside"
      memref.store %n, %xs[%at] : memref<?xi32>
    }
    par.yield
  }
  func.return
}

// -----

// A nest that does not ask for two versions is left to `hoist-checks`.
// CHECK-LABEL: func.func @unmarked(
// CHECK-NEXT:    par.for %n {
// CHECK:           check.that
func.func @unmarked(%n: index, %length: index) {
  par.for %n {
  ^bb0(%i: index):
    %inside = arith.cmpi ult, %i, %length : index
    check.that %inside, "outside"
    par.yield
  }
  func.return
}
