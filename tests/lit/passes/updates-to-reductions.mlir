// RUN: gpu-opt %s --split-input-file -p updates-to-reductions --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// The total need not exist if nothing was added to it.
// REMARK: remark: this update becomes a reduction
// CHECK-LABEL: func.func @conditional(
// CHECK:         %[[SUM:.*]] = par.reduce commutative %n
// CHECK:           %[[TERM:.*]] = scf.if %c
// CHECK:           par.yield %[[TERM]]
// CHECK:         scf.if
// CHECK-NEXT:      par.update add "total" %total[%c0], %[[SUM]]
func.func @conditional(%total: !place.buffer<none>, %n: index, %c: i1) {
  %c0 = arith.constant 0 : index
  par.for %n {
  ^bb0(%i: index):
    scf.if %c {
      %old = par.update add "total" %total[%c0], %i : !place.buffer<none>, index -> index
    }
    par.yield
  }
  func.return
}

// -----

// Two updates that were atomic together still are.
// CHECK-LABEL: func.func @together(
// CHECK:         par.reduce
// CHECK-NOT:       par.atomic
// CHECK:         combine
// CHECK:         par.atomic
// CHECK:           par.want "a"
// CHECK:           par.want "b"
// CHECK:           par.locked "a"
// CHECK:           par.locked "b"
func.func @together(%s: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  par.for %n {
  ^bb0(%i: index):
    par.atomic {
      par.locked "a" %s[%c0] {
        %old = par.update guarded add "a" %s[%c0], %i : !place.buffer<none>, index -> index
        par.yield
      }
      par.locked "b" %s[%c8] {
        %old = par.update guarded max "b" %s[%c1], %i : !place.buffer<none>, index -> index
        par.yield
      }
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// The loop looks at the running total.
// CHECK-LABEL: func.func @observed(
// CHECK-NOT:     par.reduce
func.func @observed(%total: !place.buffer<none>, %v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  par.for %n {
  ^bb0(%i: index):
    %old = par.update add "total" %total[%c0], %i : !place.buffer<none>, index -> index
    %now = par.update keep "total" %total[%c0], %i : !place.buffer<none>, index -> index
    place.store "items" %v[%i] = %now : index
    par.yield
  }
  func.return
}

// -----

// Told by C that an iteration is over, the other task must find its update.
// CHECK-LABEL: func.func @announced(
// CHECK-NOT:     par.reduce
// CHECK:         func.return
func.func @announced(%total: !place.buffer<none>, %i: index, %n: index) {
  par.spawn {
    ffi.call "sem_wait"(%n) : (index) -> ()
    %seen = par.update keep "total" %total[%i], %i : !place.buffer<none>, index -> index
    ffi.call "use"(%seen) : (index) -> ()
    par.yield
  }
  par.for %n {
  ^bb0(%k: index):
    %old = par.update add "total" %total[%i], %k : !place.buffer<none>, index -> index
    ffi.call "sem_post"(%n) : (index) -> ()
    par.yield
  }
  func.return
}
