// RUN: gpu-opt %s -p own-arrays --split-input-file --verify-diagnostics --remarks | filecheck %s

// The caller may still need its array, but nobody needs the one in between.
// CHECK-LABEL: func.func @chain(
// CHECK-NEXT:    %[[OWN:.*]] = fa.own %xs
// CHECK-NEXT:    %a = fa.update %[[OWN]][
// CHECK-NEXT:    %y = fa.extract %a[
// CHECK-NEXT:    %b = fa.append %a, %y
func.func @chain(%xs: !fa.array<i32>, %i: index, %x: i32) -> !fa.array<i32> {
  %a = fa.update %xs[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  %y = fa.extract %a[%i] : !fa.array<i32> -> i32
  %b = fa.append %a, %y : (!fa.array<i32>, i32) -> !fa.array<i32>
  func.return %b : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @slice_outlives(
// CHECK:         %[[OWN:.*]] = fa.own %a
// CHECK-NEXT:    %b = fa.update %[[OWN]][
func.func @slice_outlives(%xs: !fa.array<i32>, %i: index, %x: i32) -> (!fa.array<i32>, i32) {
  %a = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  %part = fa.slice %a[%i, %i] : !fa.array<i32> -> !fa.array<i32>
  %b = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  %y = fa.extract %part[%i] : !fa.array<i32> -> i32
  func.return %b, %y : !fa.array<i32>, i32
}

// -----

// CHECK-LABEL: func.func @once_before_a_loop(
// CHECK-NEXT:    %[[OWN:.*]] = fa.own %xs
// CHECK-NEXT:    scf.for {{.*}} iter_args(%a = %[[OWN]])
// CHECK-NOT:     fa.own
func.func @once_before_a_loop(%xs: !fa.array<i32>, %n: index, %x: i32, %c: i1) -> !fa.array<i32> {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %xs) -> (!fa.array<i32>) {
    %b = scf.if %c -> (!fa.array<i32>) {
      %changed = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
      scf.yield %changed : !fa.array<i32>
    } else {
      scf.yield %a : !fa.array<i32>
    }
    scf.yield %b : !fa.array<i32>
  }
  func.return %r : !fa.array<i32>
}

// -----

// The next iteration needs the array as it was.
// CHECK-LABEL: func.func @from_outside_a_loop(
// CHECK:         scf.for
// CHECK-NEXT:    fa.own %a
func.func @from_outside_a_loop(%xs: !fa.array<i8>, %n: index, %x: i8) {
  %a = fa.append %xs, %x : (!fa.array<i8>, i8) -> !fa.array<i8>
  scf.for %i = %n to %n step %n {
    %b = fa.update %a[%i] = %x : !fa.array<i8>, i8 -> !fa.array<i8>
    text.print %b
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @shared_by_two(
// CHECK:         scf.for
// CHECK-NEXT:    fa.own %a
func.func @shared_by_two(%xs: !fa.array<i32>, %n: index, %x: i32) -> !fa.array<i32> {
  %r, %s = scf.for %i = %n to %n step %n iter_args(%a = %xs, %b = %xs) -> (!fa.array<i32>, !fa.array<i32>) {
    %c = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
    scf.yield %c, %c : !fa.array<i32>, !fa.array<i32>
  }
  func.return %s : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @push_onto_a_row(
// CHECK:         %[[OWN:.*]] = fa.own %rows
// CHECK-NEXT:    fa.append %[[OWN]][%i], %x
// CHECK-NEXT:    func.return
func.func @push_onto_a_row(%rows: !fa.array<!fa.array<i32>>, %i: index, %x: i32) -> !fa.array<!fa.array<i32>> {
  %row = fa.extract %rows[%i] : !fa.array<!fa.array<i32>> -> !fa.array<i32>
  %longer = fa.append %row, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  %r = fa.update %rows[%i] = %longer : !fa.array<!fa.array<i32>>, !fa.array<i32> -> !fa.array<!fa.array<i32>>
  func.return %r : !fa.array<!fa.array<i32>>
}

// -----

// CHECK-LABEL: func.func @into_another_row(
// CHECK:         %longer = fa.append
// CHECK:         fa.update %{{\w+}}[%j] = %longer
func.func @into_another_row(%rows: !fa.array<!fa.array<i32>>, %i: index, %j: index, %x: i32) -> !fa.array<!fa.array<i32>> {
  %row = fa.extract %rows[%i] : !fa.array<!fa.array<i32>> -> !fa.array<i32>
  %longer = fa.append %row, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  %r = fa.update %rows[%j] = %longer : !fa.array<!fa.array<i32>>, !fa.array<i32> -> !fa.array<!fa.array<i32>>
  func.return %r : !fa.array<!fa.array<i32>>
}

// -----

// The row is copied, so that all the others need not be.
// CHECK-LABEL: func.func @row_outlives(
// CHECK:         %[[COPY:.*]] = fa.generate
// CHECK-NOT:     fa.own
// CHECK:         %b = fa.update %a[
// CHECK-NEXT:    func.return %b, %[[COPY]]
func.func @row_outlives(%xs: !fa.array<i32>, %i: index, %x: i32) -> (!fa.array<!fa.array<i32>>, !fa.array<i32>) {
  %a = fa.literal[%xs, %xs : !fa.array<i32>, !fa.array<i32>] : !fa.array<!fa.array<i32>>
  %row = fa.extract %a[%i] : !fa.array<!fa.array<i32>> -> !fa.array<i32>
  %b = fa.update %a[%i, %i] = %x : !fa.array<!fa.array<i32>>, i32 -> !fa.array<!fa.array<i32>>
  func.return %b, %row : !fa.array<!fa.array<i32>>, !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @all_rows_outlive(
// CHECK-NOT:     fa.generate
// CHECK:         fa.own %a
func.func @all_rows_outlive(%xs: !fa.array<i32>, %i: index, %x: i32) -> (!fa.array<!fa.array<i32>>, !fa.array<!fa.array<i32>>, !fa.array<i32>) {
  %a = fa.literal[%xs, %xs : !fa.array<i32>, !fa.array<i32>] : !fa.array<!fa.array<i32>>
  %row = fa.extract %a[%i] : !fa.array<!fa.array<i32>> -> !fa.array<i32>
  %b = fa.update %a[%i, %i] = %x : !fa.array<!fa.array<i32>>, i32 -> !fa.array<!fa.array<i32>>
  func.return %a, %b, %row : !fa.array<!fa.array<i32>>, !fa.array<!fa.array<i32>>, !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @variable_lets_go(
// CHECK:         %[[NOTHING:.*]] = ub.poison
// CHECK-NEXT:    rec.store %v(%[[NOTHING]] :
// CHECK-NEXT:    fa.own %xs
func.func @variable_lets_go(%v: !rec.box, %x: i32) {
  %xs = rec.load %v : !fa.array<i32>
  %ys = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  rec.store %v(%ys : !fa.array<i32>)
  func.return
}

// -----

// CHECK-LABEL: func.func @variable_may_be_read(
// CHECK-NOT:     ub.poison
func.func @variable_may_be_read(%v: !rec.box, %alias: !rec.box, %x: i32) -> !fa.array<i32> {
  %xs = rec.load %v : !fa.array<i32>
  %ys = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  %old = rec.load %alias : !fa.array<i32>
  rec.store %v(%ys : !fa.array<i32>)
  func.return %old : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @kernel(
// CHECK-NEXT:    %[[OWN:.*]] = fa.own %xs
// CHECK-NEXT:    fa.forall %n carrying(%[[OWN]] :
// CHECK-NOT:     fa.own
func.func @kernel(%xs: !fa.array<i32>, %n: index) -> !fa.array<i32> {
  %r = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%i: index, %a: !fa.array<i32>):
    %x = fa.extract %xs[%i] : !fa.array<i32> -> i32
    %b = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
    fa.yield %b : !fa.array<i32>
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @kernel_that_appends(
// CHECK-NOT:     fa.forall
// CHECK:         scf.for
func.func @kernel_that_appends(%xs: !fa.array<i32>, %n: index, %x: i32) -> !fa.array<i32> {
  // expected-remark @below {{runs in sequence: it changes a variable other than by setting}}
  %r = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%i: index, %a: !fa.array<i32>):
    %b = fa.append %a, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
    fa.yield %b : !fa.array<i32>
  }
  func.return %r : !fa.array<i32>
}

// -----

// A change after a loop does not hide the ones in it.
// CHECK-LABEL: func.func @during_and_after(
// CHECK-NEXT:    fa.own %xs
// CHECK-NOT:     fa.own
func.func @during_and_after(%xs: !fa.array<index>, %n: index) -> !fa.array<index> {
  %ys = scf.for %i = %n to %n step %n iter_args(%a = %xs) -> (!fa.array<index>) {
    %b = fa.update %a[%i] = %i : !fa.array<index>, index -> !fa.array<index>
    scf.yield %b : !fa.array<index>
  }
  %zs = fa.update %ys[%n] = %n : !fa.array<index>, index -> !fa.array<index>
  func.return %zs : !fa.array<index>
}

// -----

// CHECK-LABEL: func.func @short_rows(
// CHECK:         %[[TWO:.*]] = arith.constant 2
// CHECK:         %[[ROOMY:.*]] = fa.reserve %{{.*}}, %[[TWO]]
// CHECK-NEXT:    fa.forall %n carrying(%[[ROOMY]]
// CHECK:           fa.update fits
func.func @short_rows(%m: !fa.array<!fa.array<index>>, %n: index) -> !fa.array<!fa.array<index>> {
  %r = fa.forall %n carrying(%m : !fa.array<!fa.array<index>>) -> !fa.array<!fa.array<index>> {
  ^bb0(%i: index, %a: !fa.array<!fa.array<index>>):
    %row = fa.literal[%i, %n : index, index] : !fa.array<index>
    %b = fa.update %a[%i] = %row : !fa.array<!fa.array<index>>, !fa.array<index> -> !fa.array<!fa.array<index>>
    fa.yield %b : !fa.array<!fa.array<index>>
  }
  func.return %r : !fa.array<!fa.array<index>>
}
