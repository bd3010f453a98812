// RUN: gpu-opt %s -p prune-locks | filecheck %s

// CHECK-LABEL: func.func @wanted(
// CHECK-NOT:     par.locked
// CHECK:         scf.if
// CHECK-NEXT:      place.store "n"
func.func @wanted(%b: !place.buffer<none>, %at: index, %c: i1, %x: i32) {
  par.atomic {
    par.take {
      %held = par.want "n" %b[%at]
      par.yield
    }
    scf.if %c {
      par.locked "n" %b[%at] {
        place.store "n" %b[%at] = %x : i32
        par.yield
      }
    }
    par.yield
  }
  func.return
}

// The want and the first access may not run. The second takes the lock for the third.
// CHECK-LABEL:   func.func @perhaps_wanted(
// CHECK-COUNT-2:   par.locked "n"
// CHECK-NOT:       par.locked "n"
// CHECK:           par.locked "other"
func.func @perhaps_wanted(%at: index, %c: i1) {
  par.atomic {
    par.take {
      scf.if %c {
        %held = par.want "n"[%at]
      }
      par.yield
    }
    scf.if %c {
      par.locked "n"[%at] { par.yield }
    }
    par.locked "n"[%at] { par.yield }
    par.locked "n"[%at] { par.yield }
    par.locked "other"[%at] { par.yield }
    par.yield
  }
  func.return
}

// A sync lends the lock to its tasks, and outside an atomic nothing keeps it.
// CHECK-LABEL:   func.func @not_held(
// CHECK-COUNT-3:   par.locked
func.func @not_held(%at: index) {
  par.atomic {
    par.take {
      %held = par.want "n"[%at]
      par.yield
    }
    par.sync {
      par.locked "n"[%at] { par.yield }
      par.yield
    }
    par.yield
  }
  par.locked "n"[%at] { par.yield }
  par.locked "n"[%at] { par.yield }
  func.return
}
