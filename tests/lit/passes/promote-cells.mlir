// RUN: gpu-opt %s -p promote-cells --split-input-file | filecheck %s

// CHECK-LABEL: func.func @straight(
// CHECK-NEXT:    func.return %x, %y
func.func @straight(%x: i32, %y: i32) -> (i32, i32) {
  %v = rec.cell(%x : i32)
  %old = rec.load %v : i32
  rec.store %v(%y : i32)
  %new = rec.load %v : i32
  func.return %old, %new : i32, i32
}

// -----

// Only the variable that changes is carried.
// CHECK-LABEL: func.func @loop(
// CHECK-NEXT:    %[[LAST:.*]] = scf.for {{.*}} iter_args(%[[A:\w+]] = %x) -> (i32)
// CHECK-NEXT:    %c = arith.addi %[[A]], %y
// CHECK-NEXT:    scf.yield %c
// CHECK:         func.return %[[LAST]]
func.func @loop(%x: i32, %y: i32, %n: index) -> i32 {
  %v = rec.cell(%x : i32)
  %w = rec.cell(%y : i32)
  scf.for %i = %n to %n step %n {
    %a = rec.load %v : i32
    %b = rec.load %w : i32
    %c = arith.addi %a, %b : i32
    rec.store %v(%c : i32)
  }
  %r = rec.load %v : i32
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @one_branch(
// CHECK-NEXT:    %[[R:.*]] = scf.if %c -> (i32)
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:    } else {
// CHECK-NEXT:    scf.yield %x
// CHECK:         func.return %[[R]]
func.func @one_branch(%x: i32, %y: i32, %c: i1) -> i32 {
  %v = rec.cell(%x : i32)
  scf.if %c {
    rec.store %v(%y : i32)
  }
  %r = rec.load %v : i32
  func.return %r : i32
}

// -----

// CHECK-LABEL: func.func @kernel(
// CHECK-NEXT:    %[[LAST:.*]] = fa.forall %n carrying(%xs :
// CHECK-NEXT:    ^bb0(%i: index, %[[A:\w+]]:
// CHECK-NEXT:    %b = fa.update %[[A]][%i]
// CHECK-NEXT:    fa.yield %b
// CHECK:         func.return %[[LAST]]
func.func @kernel(%xs: !fa.array<i32>, %x: i32, %n: index) -> !fa.array<i32> {
  %v = rec.cell(%xs : !fa.array<i32>)
  fa.forall %n {
  ^bb0(%i: index):
    %a = rec.load %v : !fa.array<i32>
    %b = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
    rec.store %v(%b : !fa.array<i32>)
    fa.yield
  }
  %r = rec.load %v : !fa.array<i32>
  func.return %r : !fa.array<i32>
}

// -----

// A function returns only the variables that it changes.
// CHECK-LABEL: func.func @passed(
// CHECK-NEXT:    %[[R:.*]] = func.call @assign(%x, %y) : (i32, i32) -> i32
// CHECK-NEXT:    func.return %[[R]]
// CHECK-LABEL: func.func private @assign(
// CHECK-SAME:    %{{\w+}}: i32, %[[FROM:\w+]]: i32) -> i32
// CHECK-NEXT:    func.return %[[FROM]]
func.func @passed(%x: i32, %y: i32) -> i32 {
  %v = rec.cell(%x : i32)
  %w = rec.cell(%y : i32)
  func.call @assign(%v, %w) : (!rec.box, !rec.box) -> ()
  %r = rec.load %v : i32
  func.return %r : i32
}
func.func private @assign(%to: !rec.box, %from: !rec.box) {
  %a = rec.load %from : i32
  rec.store %to(%a : i32)
  func.return
}

// -----

// One call passes a variable twice, so the function takes cells from all its callers.
// CHECK-LABEL: func.func @aliased(
// CHECK-NEXT:    rec.cell
// CHECK-NEXT:    rec.cell
// CHECK-LABEL: func.func private @assign(%to: !rec.box, %from: !rec.box) {
func.func @aliased(%x: i32) {
  %v = rec.cell(%x : i32)
  %w = rec.cell(%x : i32)
  func.call @assign(%v, %v) : (!rec.box, !rec.box) -> ()
  func.call @assign(%w, %v) : (!rec.box, !rec.box) -> ()
  func.return
}
func.func private @assign(%to: !rec.box, %from: !rec.box) {
  %a = rec.load %from : i32
  rec.store %to(%a : i32)
  func.return
}

// -----

// CHECK-LABEL: func.func @escapes(
// CHECK-NEXT:    %returned = rec.cell
// CHECK-NEXT:    %boxed = rec.cell
func.func @escapes(%x: i32) -> (!rec.box, !rec.box) {
  %returned = rec.cell(%x : i32)
  %boxed = rec.cell(%x : i32)
  %box = rec.box(%boxed : !rec.box)
  func.return %returned, %box : !rec.box, !rec.box
}
