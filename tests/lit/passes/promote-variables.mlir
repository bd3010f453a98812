// RUN: gpu-opt %s --split-input-file -p promote-variables | filecheck %s

// A variable that holds a reference goes first, and then its target.
// CHECK-LABEL: func.func @through_a_reference(
// CHECK-NEXT:    func.return %x
func.func @through_a_reference(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = place.new %c1 of #place.layout<4>
  %r = place.new %c1 of #place.layout<8, shared [0]>
  place.store "r" %r[%c0] = %v : !place.buffer<none>
  %target = place.load "r" %r[%c0] : !place.buffer<none>
  place.store "int" %target[%c0] = %x : i32
  %y = place.load "int" %v[%c0] : i32
  func.return %y : i32
}

// -----

// Each field stands alone: the task changes only the second.
// CHECK-LABEL: func.func @by_field(
// CHECK:         par.spawn {
// CHECK-NEXT:      place.store "b" %s[%c1] = %x
// CHECK:         place.load "b"
func.func @by_field(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = place.new %c1 of #place.layout<8>
  place.store "a" %s[%c0] = %x : i32
  par.sync {
    par.spawn {
      %a = place.load "a" %s[%c0] : i32
      place.store "b" %s[%c1] = %a : i32
      par.yield
    }
    par.yield
  }
  %b = place.load "b" %s[%c1] : i32
  func.return %b : i32
}

// -----

// The lock may order the later store before the task's load.
// CHECK-LABEL: func.func @shown_by_a_lock(
// CHECK:         par.spawn
// CHECK:           place.load "v"
func.func @shown_by_a_lock(%x: i32, %flag: !place.buffer<none>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = place.new %c1 of #place.layout<4>
  par.spawn {
    par.locked "flag" %flag[%c0] {
      %y = place.load "v" %v[%c0] : i32
      "test.op"(%y) : (i32) -> ()
      par.yield
    }
    par.yield
  }
  place.store "v" %v[%c0] = %x : i32
  func.return
}

// -----

// CHECK-LABEL: func.func @private_lock(
// CHECK-NEXT:    func.return %x
func.func @private_lock(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = place.new %c1 of #place.layout<4>
  %old = par.update add "v" %v[%c0], %x : !place.buffer<none>, i32 -> i32
  %y = par.locked "v" %v[%c0] -> i32 {
    %y = place.load "v" %v[%c0] : i32
    par.yield %y : i32
  }
  func.return %y : i32
}

// -----

// CHECK-LABEL: func.func @escapes(
// CHECK:         place.load "int"
func.func @escapes() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = place.new %c1 of #place.layout<4>
  "test.op"(%v) : (!place.buffer<none>) -> ()
  %y = place.load "int" %v[%c0] : i32
  func.return %y : i32
}

// -----

// Nothing changes the variable, but its lock keeps the tasks apart.
// CHECK-LABEL: func.func @only_a_mutex(
// CHECK:         par.want "m"
func.func @only_a_mutex(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = place.new %c1 of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    par.atomic {
      par.take { %held = par.want "m" %m[%c0]  par.yield }
      "test.op"() : () -> ()
      par.yield
    }
    par.yield
  }
  func.return
}
