// RUN: gpu-opt %s -p simplify --split-input-file | filecheck %s

// CHECK-LABEL: func.func @folds_and_shares(
// CHECK-NEXT:    %[[SIX:.*]] = arith.constant 6
// CHECK-NEXT:    %[[Y:.*]] = arith.muli %x, %[[SIX]]
// CHECK-NEXT:    func.return %[[Y]], %[[Y]]
func.func @folds_and_shares(%x: i32) -> (i32, i32) {
  %three = arith.constant 3 : i32
  %six = arith.addi %three, %three : i32
  %y = arith.muli %x, %six : i32
  %z = arith.muli %x, %six : i32
  func.return %y, %z : i32, i32
}

// -----

// These have no value to fold to.
// CHECK-LABEL: func.func @undefined(
// CHECK:         arith.divsi
// CHECK-NEXT:    arith.shli
func.func @undefined() -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %q = arith.divsi %width, %zero : i32
  %s = arith.shli %width, %width : i32
  func.return %q, %s : i32, i32
}

// -----

// The array goes once its length is known, and its check with it.
// CHECK-LABEL: func.func @length_only(
// CHECK-NEXT:    func.return %n
func.func @length_only(%n: index, %ok: i1) -> index {
  %xs = fa.generate %n -> !fa.array<index> {
  ^bb0(%i: index):
    check.that %ok, "inside"
    fa.yield %i : index
  }
  %length = fa.length %xs : !fa.array<index>
  func.return %length : index
}

// -----

// CHECK-LABEL: func.func @checks(
// CHECK-NEXT:    check.that %ok, "first"
// CHECK-NEXT:    func.return
func.func @checks(%ok: i1) {
  %true = arith.constant true
  check.that %true, "never"
  check.that %ok, "first"
  check.that %ok, "again"
  func.return
}

// -----

// CHECK-LABEL: func.func @conditional(
// CHECK-NEXT:    %[[R:.*]] = arith.select %c, %x, %y
// CHECK-NEXT:    func.return %[[R]]
func.func @conditional(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = scf.if %c -> (i32) {
    scf.yield %x : i32
  } else {
    scf.yield %y : i32
  }
  func.return %r : i32
}

// -----

// Of what the loop carries, one value never changes and one is never read.
// CHECK-LABEL: func.func @carried(
// CHECK-NEXT:    %[[R:.*]] = scf.for {{.*}} iter_args(%sum = %x) -> (i32)
// CHECK-NEXT:    %next = arith.addi %sum, %x
// CHECK-NEXT:    scf.yield %next : i32
// CHECK:         func.return %[[R]], %x
func.func @carried(%n: index, %step: index, %x: i32) -> (i32, i32) {
  %a, %b, %c = scf.for %i = %step to %n step %step
      iter_args(%sum = %x, %same = %x, %unread = %x) -> (i32, i32, i32) {
    %next = arith.addi %sum, %same : i32
    %square = arith.muli %unread, %unread : i32
    scf.yield %next, %same, %square : i32, i32, i32
  }
  func.return %a, %b : i32, i32
}

// -----

// CHECK-LABEL: func.func @memory(
// CHECK-NEXT:    %before = memref.load
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    %after = memref.load
func.func @memory(%m: memref<?xi32>, %i: index, %x: i32) -> (i32, i32) {
  %before = memref.load %m[%i] : memref<?xi32>
  memref.store %x, %m[%i] : memref<?xi32>
  %after = memref.load %m[%i] : memref<?xi32>
  func.return %before, %after : i32, i32
}

// -----

// CHECK-LABEL: func.func @array_or_nothing(
// CHECK-NEXT:    func.return %xs
func.func @array_or_nothing(%xs: !fa.array<i32>, %c: i1) -> !fa.array<i32> {
  %nothing = ub.poison : !fa.array<i32>
  %r = scf.if %c -> (!fa.array<i32>) {
    scf.yield %xs : !fa.array<i32>
  } else {
    scf.yield %nothing : !fa.array<i32>
  }
  func.return %r : !fa.array<i32>
}

// -----

// If %xs were returned, the append would have to copy it.
// CHECK-LABEL: func.func @array_or_changed(
// CHECK:         func.return %same, %longer
func.func @array_or_changed(%xs: !fa.array<i32>, %x: i32, %c: i1) -> (!fa.array<i32>, !fa.array<i32>) {
  %nothing = ub.poison : !fa.array<i32>
  %same, %longer = scf.if %c -> (!fa.array<i32>, !fa.array<i32>) {
    scf.yield %xs, %nothing : !fa.array<i32>, !fa.array<i32>
  } else {
    %ys = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
    scf.yield %nothing, %ys : !fa.array<i32>, !fa.array<i32>
  }
  func.return %same, %longer : !fa.array<i32>, !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @promoted(
// CHECK-NEXT:    %[[LESS:.*]] = arith.cmpi ult, %a, %b : i8
// CHECK-NEXT:    %[[MOST:.*]] = arith.maxui %a, %b : i8
// CHECK-NEXT:    func.return %[[LESS]], %[[MOST]]
func.func @promoted(%a: i8, %b: i8) -> (i1, i8) {
  %x = arith.extui %a : i8 to i32
  %y = arith.extui %b : i8 to i32
  %less = arith.cmpi slt, %x, %y : i32
  %wide = arith.maxsi %x, %y : i32
  %most = arith.trunci %wide : i32 to i8
  func.return %less, %most : i1, i8
}

// -----

// CHECK-LABEL: func.func @new_records(
// CHECK-NEXT:    %[[NO:.*]] = arith.constant false
// CHECK-NEXT:    func.return %n, %[[NO]], %[[NO]]
func.func @new_records(%n: index) -> (index, i1, i1) {
  %v = place.new %n of #place.layout<4>
  %w = place.copy %v of ["items"]
  %null = place.null
  %count = place.count %w
  %is_null = place.same %v, %null : !place.buffer<none>
  %is_freed = place.is_freed %v
  func.return %count, %is_null, %is_freed : index, i1, i1
}

// -----

// CHECK-LABEL: func.func @by_a_power_of_two(
// CHECK:         %[[QUOTIENT:.*]] = arith.shrui %x, %shift
// CHECK-NEXT:    %[[MASK:.*]] = arith.subi %power, %one
// CHECK-NEXT:    %[[REST:.*]] = arith.andi %x, %[[MASK]]
// CHECK-NEXT:    %signed = arith.divsi %x, %power
// CHECK-NEXT:    func.return %[[QUOTIENT]], %[[REST]], %signed
func.func @by_a_power_of_two(%x: i32, %shift: i32) -> (i32, i32, i32) {
  %one = arith.constant 1 : i32
  %power = arith.shli %one, %shift : i32
  %quotient = arith.divui %x, %power : i32
  %rest = arith.remui %x, %power : i32
  %signed = arith.divsi %x, %power : i32
  func.return %quotient, %rest, %signed : i32, i32, i32
}

// -----

// CHECK-LABEL: func.func @checked_by_its_branch(
// CHECK-NOT:     "then"
// CHECK:         "else"
func.func @checked_by_its_branch(%c: i1) {
  scf.if %c {
    check.that %c, "then"
  } else {
    check.that %c, "else"
  }
  func.return
}
