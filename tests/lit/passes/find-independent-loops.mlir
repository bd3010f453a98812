// RUN: gpu-opt %s --split-input-file -p find-independent-loops --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// REMARK: remark: its iterations are independent, and join the parallel loop
// CHECK-LABEL: func.func @in_place(
// CHECK:         par.for
// CHECK:           par.for
func.func @in_place(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  par.for %n {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %row, %j : index
      %x = place.load "items" %v[%at] : f32
      %y = arith.mulf %x, %x : f32
      place.store "items" %v[%at] = %y : f32
    }
    par.yield
  }
  func.return
}

// -----

// The two vectors may be one.
// CHECK-LABEL: func.func @may_depend(
// CHECK:         scf.for
func.func @may_depend(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  par.for %n {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %row, %j : index
      %x = place.load "items" %w[%row] : f32
      place.store "items" %v[%at] = %x : f32
    }
    par.yield
  }
  func.return
}
