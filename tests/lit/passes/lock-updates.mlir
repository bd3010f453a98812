// RUN: gpu-opt %s --split-input-file -p lock-updates --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// REMARK: remark: this update needs no lock
// CHECK-LABEL: func.func @read_then_write(
// CHECK-NOT:     par.atomic
// CHECK:         %[[MINUS:.*]] = arith.subi %{{.*}}, %x
// CHECK-NEXT:    par.update add "n" %n[%c0], %[[MINUS]]
// CHECK-NEXT:    %[[NOW:.*]] = par.update keep "n"
// CHECK-NEXT:    func.return %[[NOW]]
func.func @read_then_write(%n: !place.buffer<none>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  par.atomic {
    par.take { %held = par.want "n" %n[%c0]  par.yield }
    %old = par.locked "n" %n[%c0] -> i32 { %v = place.load "n" %n[%c0] : i32  par.yield %v : i32 }
    %new = arith.subi %old, %x : i32
    par.locked "n" %n[%c0] { place.store "n" %n[%c0] = %new : i32  par.yield }
    par.yield
  }
  %now = par.locked "n" %n[%c0] -> i32 { %v = place.load "n" %n[%c0] : i32  par.yield %v : i32 }
  func.return %now : i32
}

// -----

// CHECK-LABEL: func.func @greatest(
// CHECK-NOT:     scf.if
// CHECK:         par.update max "n" %n[%c0], %x
func.func @greatest(%n: !place.buffer<none>, %x: i32) {
  %c0 = arith.constant 0 : index
  par.atomic {
    %old = par.locked "n" %n[%c0] -> i32 { %v = place.load "n" %n[%c0] : i32  par.yield %v : i32 }
    %less = arith.cmpi slt, %old, %x : i32
    scf.if %less {
      par.locked "n" %n[%c0] { place.store "n" %n[%c0] = %x : i32  par.yield }
    }
    par.yield
  }
  func.return
}

// -----

// An `atomic` elsewhere holds the lock across a call, so even the one update keeps it.
// CHECK-LABEL: func.func private @bump(
// CHECK:         par.locked "n"
// CHECK-NEXT:      par.update guarded add
func.func private @bump(%n: !place.buffer<none>, %x: i32) {
  %c0 = arith.constant 0 : index
  par.locked "n" %n[%c0] {
    %old = place.load "n" %n[%c0] : i32
    %new = arith.addi %old, %x : i32
    place.store "n" %n[%c0] = %new : i32
    par.yield
  }
  func.return
}
func.func @twice(%n: !place.buffer<none>, %x: i32) {
  par.atomic {
    func.call @bump(%n, %x) : (!place.buffer<none>, i32) -> ()
    func.call @bump(%n, %x) : (!place.buffer<none>, i32) -> ()
    par.yield
  }
  func.return
}

// -----

// The lock also guards the plain store.
// CHECK-LABEL: func.func @guards_more(
// CHECK:         par.atomic
// CHECK-NEXT:      par.locked
func.func @guards_more(%n: !place.buffer<none>, %v: !place.buffer<none>, %x: i32) {
  %c0 = arith.constant 0 : index
  par.atomic {
    par.locked "n" %n[%c0] { place.store "n" %n[%c0] = %x : i32  par.yield }
    place.store "items" %v[%c0] = %x : i32
    par.yield
  }
  func.return
}

// -----

// The second `atomic` must find its lock parked, and fault.
// CHECK-LABEL: func.func @parked(
// CHECK:         par.atomic reeval
// CHECK:         par.atomic {
func.func @parked(%n: !place.buffer<none>, %x: i32) {
  %c0 = arith.constant 0 : index
  par.release {
    par.atomic reeval 1 {
      par.take { %held = par.want "n" %n[%c0]  par.yield }
      par.take { %held = par.want "n" %n[%c0]  par.yield }
      par.yield
    }
    par.atomic {
      par.take { %held = par.want "n" %n[%c0]  par.yield }
      par.locked "n" %n[%c0] { place.store "n" %n[%c0] = %x : i32  par.yield }
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// It looks like a maximum, but of a value that depends on what was read.
// CHECK-LABEL: func.func @greater_than_itself(
// CHECK:         par.atomic
// CHECK:           arith.addi %old, %x
// CHECK-NOT:       par.update {{.*}}max
func.func @greater_than_itself(%n: !place.buffer<none>, %x: i32) {
  %c0 = arith.constant 0 : index
  par.atomic {
    %old = par.locked "n" %n[%c0] -> i32 { %v = place.load "n" %n[%c0] : i32  par.yield %v : i32 }
    %new = arith.addi %old, %x : i32
    %less = arith.cmpi slt, %old, %new : i32
    scf.if %less {
      par.locked "n" %n[%c0] { place.store "n" %n[%c0] = %new : i32  par.yield }
    }
    par.yield
  }
  func.return
}
