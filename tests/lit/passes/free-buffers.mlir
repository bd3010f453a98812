// RUN: gpu-opt %s -p free-buffers --split-input-file | filecheck %s

// The buffer must outlive the memref that it backs.
// CHECK-LABEL: func.func @temporary(
// CHECK:         memref.load
// CHECK-NEXT:    place.release %t
// CHECK-NEXT:    func.return
func.func @temporary(%n: index, %i: index) -> i32 {
  %t = place.alloc zeroed %n : !place.buffer<i32>
  %m = place.acquire read %t in host : !place.buffer<i32> -> memref<?xi32>
  %x = memref.load %m[%i] : memref<?xi32>
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func @handed_over(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    func.return
func.func @handed_over(%n: index) -> !place.buffer<i32> {
  %t = place.alloc %n : !place.buffer<i32>
  func.return %t : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @borrowed(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    func.return
func.func @borrowed(%xs: !place.buffer<i32>) -> !place.buffer<i32> {
  func.return %xs : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func @carried(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    %last = scf.for
// CHECK-NEXT:    place.release %old
// CHECK-NEXT:    %new = place.alloc
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:    }
// CHECK-NEXT:    place.release %last
func.func @carried(%xs: !place.buffer<i32>, %n: index, %step: index) {
  %last = scf.for %i = %step to %n step %step iter_args(%old = %xs) -> (!place.buffer<i32>) {
    %new = place.alloc %i : !place.buffer<i32>
    scf.yield %new : !place.buffer<i32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @already_counted(
// CHECK-NEXT:    place.alloc
// CHECK-NEXT:    place.release
// CHECK-NEXT:    func.return
builtin.module attributes {place.counted} {
  func.func @already_counted(%n: index) {
    %t = place.alloc %n : !place.buffer<i32>
    place.release %t : !place.buffer<i32>
    func.return
  }
}

// -----

// A spare reference would make `own` copy, so the function takes the caller's over.
// CHECK-LABEL: func.func private @changes(
// CHECK-NEXT:    place.own %xs
// CHECK-NEXT:    func.return
// CHECK-LABEL: func.func private @caller(
// CHECK-NEXT:    %t = place.alloc
// CHECK-NEXT:    place.retain %t
// CHECK-NEXT:    %copied = func.call @changes(%t,
// CHECK-NEXT:    place.release %copied
// CHECK-NEXT:    %reused = func.call @changes(%t,
// CHECK-NEXT:    func.return
func.func private @changes(%xs: !place.buffer<i32>, %n: index) -> !place.buffer<i32> {
  %own = place.own %xs[%n, %n] : !place.buffer<i32> -> !place.buffer<i32>
  func.return %own : !place.buffer<i32>
}
func.func private @caller(%n: index) -> !place.buffer<i32> {
  %t = place.alloc %n : !place.buffer<i32>
  %copied = func.call @changes(%t, %n) : (!place.buffer<i32>, index) -> !place.buffer<i32>
  %reused = func.call @changes(%t, %n) : (!place.buffer<i32>, index) -> !place.buffer<i32>
  func.return %reused : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func private @owned_in_one_branch(
// CHECK-NEXT:    scf.if
// CHECK-NEXT:    %own = place.own %xs
// CHECK-NEXT:    place.release %own
// CHECK-NEXT:    } else {
// CHECK-NEXT:    place.release %xs
func.func private @owned_in_one_branch(%xs: !place.buffer<i32>, %n: index, %c: i1) {
  scf.if %c {
    %own = place.own %xs[%n, %n] : !place.buffer<i32> -> !place.buffer<i32>
  } else {
    scf.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @cell(
// CHECK-NEXT:    place.retain %xs
// CHECK-NEXT:    %v = rec.cell(%xs
// CHECK-NEXT:    %held = rec.load %v
// CHECK-NEXT:    place.retain %held
// CHECK-NEXT:    %t = place.alloc
// CHECK-NEXT:    %[[OLD:.*]] = rec.load %v
// CHECK-NEXT:    rec.store %v(%t
// CHECK-NEXT:    place.release %[[OLD]]
// CHECK-NEXT:    place.release %v
// CHECK-NEXT:    func.return %held
func.func private @cell(%xs: !place.buffer<i32>, %n: index) -> !place.buffer<i32> {
  %v = rec.cell(%xs : !place.buffer<i32>)
  %held = rec.load %v : !place.buffer<i32>
  %t = place.alloc %n : !place.buffer<i32>
  rec.store %v(%t : !place.buffer<i32>)
  func.return %held : !place.buffer<i32>
}

// -----

// CHECK-LABEL: func.func private @element(
// CHECK-NEXT:    place.retain %box
// CHECK-NEXT:    %[[OLD:.*]] = memref.load %m[%i]
// CHECK-NEXT:    memref.store %box, %m[%i]
// CHECK-NEXT:    place.release %[[OLD]]
func.func private @element(%m: memref<?x!rec.box>, %i: index, %box: !rec.box) {
  memref.store %box, %m[%i] : memref<?x!rec.box>
  func.return
}

// -----

// A store of another kind cannot change the field, and nor can a callee that only reads.
// CHECK-LABEL: func.func private @borrowed(
// CHECK-NEXT:    place.null
// CHECK-NEXT:    %items = place.load
// CHECK-NEXT:    func.call @borrowed(%items
// CHECK-NEXT:    %[[OLD:.*]] = place.load "other"
// CHECK-NEXT:    place.store "other"
// CHECK-NEXT:    place.release %[[OLD]]
// CHECK-NEXT:    place.keep %items
// CHECK-NEXT:    func.return
func.func private @borrowed(%s: !place.buffer<none>, %i: index) {
  %null = place.null
  %items = place.load "items" %s[%i] : !place.buffer<none>
  func.call @borrowed(%items, %i) : (!place.buffer<none>, index) -> ()
  place.store "other" %s[%i] = %null : !place.buffer<none>
  place.keep %items
  func.return
}

// -----

// CHECK-LABEL: func.func private @the_lender_waits(
// CHECK-NOT:     place.re
// CHECK:         %x = memref.load
// CHECK-NEXT:    place.release %s
// CHECK-NEXT:    func.return
func.func private @the_lender_waits(%i: index) -> i32 {
  %s = place.new %i of #place.layout<8, shared [0]>
  %row = place.load "rows" %s[%i] : !place.buffer<none>
  %cell = place.load "cells" %row[%i] : !place.buffer<none>
  %m = place.acquire read %cell in host : !place.buffer<none> -> memref<?xi32>
  %x = memref.load %m[%i] : memref<?xi32>
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func private @returned(
// CHECK:         %row = place.load
// CHECK-NEXT:    place.retain %row
// CHECK-NEXT:    place.release %s
// CHECK-NEXT:    func.return %row
func.func private @returned(%i: index) -> !place.buffer<none> {
  %s = place.new %i of #place.layout<8, shared [0]>
  %row = place.load "rows" %s[%i] : !place.buffer<none>
  func.return %row : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func private @search(
// CHECK-NOT:     place.re
// CHECK:         func.return
func.func private @search(%head: !place.buffer<none>, %i: index) -> index {
  %last = scf.while (%node = %head) : (!place.buffer<none>) -> !place.buffer<none> {
    %null = place.null
    %done = place.same %node, %null : !place.buffer<none>
    scf.condition(%done) %node : !place.buffer<none>
  } do {
  ^bb0(%at: !place.buffer<none>):
    %next = place.load "next" %at[%i] : !place.buffer<none>
    scf.yield %next : !place.buffer<none>
  }
  %count = place.count %last
  func.return %count : index
}

// -----

// CHECK-LABEL: func.func private @a_loop_that_unlinks(
// CHECK-NEXT:    place.retain %head
// CHECK:           %next = place.load
// CHECK-NEXT:      place.retain %next
// CHECK:           place.release %at
// CHECK:         place.release %last
func.func private @a_loop_that_unlinks(%head: !place.buffer<none>, %i: index) {
  %last = scf.for %turn = %i to %i step %i iter_args(%at = %head) -> (!place.buffer<none>) {
    %next = place.load "next" %at[%i] : !place.buffer<none>
    %null = place.null
    place.store "next" %at[%i] = %null : !place.buffer<none>
    scf.yield %next : !place.buffer<none>
  }
  func.return
}

// -----

func.func private @clear(%s: !place.buffer<none>, %i: index) {
  %null = place.null
  place.store "items" %s[%i] = %null : !place.buffer<none>
  func.return
}

// Each of these may change the field, or let another task do so.
// CHECK-LABEL: func.func private @retained(
// CHECK:         place.retain %a
// CHECK:         place.release %a
// CHECK:         place.retain %b
// CHECK:         place.release %b
// CHECK:         place.retain %c
// CHECK:         place.release %c
// CHECK:         place.retain %d
// CHECK:         place.release %d
// CHECK:         place.retain %e
// CHECK:         place.release %e
func.func private @retained(%s: !place.buffer<none>, %t: !place.buffer<none>, %m: memref<?xindex>, %i: index) {
  %a = place.load "items" %s[%i] : !place.buffer<none>
  func.call @clear(%t, %i) : (!place.buffer<none>, index) -> ()
  place.keep %a
  %b = place.load "items" %s[%i] : !place.buffer<none>
  %freed = place.free %t
  place.keep %b
  %c = place.load "items" %s[%i] : !place.buffer<none>
  par.locked "lock" %t[%i] { par.yield }
  place.keep %c
  %d = place.load "items" %s[%i] : !place.buffer<none>
  %old = par.update replace %m[%i], %i : memref<?xindex>, index -> index
  place.keep %d
  %e = place.load "items" %s[%i] : !place.buffer<none>
  ffi.call "sched_yield"() : () -> ()
  place.keep %e
  func.return
}

// -----

// The reference is taken while the lock is held.
// CHECK-LABEL: func.func private @under_a_lock(
// CHECK:           %inside = place.load
// CHECK-NEXT:      place.retain %inside
// CHECK-NEXT:      par.yield %inside
// CHECK:         place.release %head
func.func private @under_a_lock(%s: !place.buffer<none>, %i: index) {
  %head = par.locked "head" %s[%i] -> !place.buffer<none> {
    %inside = place.load "head" %s[%i] : !place.buffer<none>
    par.yield %inside : !place.buffer<none>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @a_task_borrows(
// CHECK-NEXT:    %v = place.new
// CHECK-NEXT:    par.spawn {
// CHECK-NEXT:      place.keep %v
// CHECK-NEXT:      par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    place.release %v
func.func private @a_task_borrows(%n: index) {
  %v = place.new %n of #place.layout<4>
  par.spawn {
    place.keep %v
    par.yield
  }
  func.return
}

// -----

// The parameter's reference reaches the copy, which a borrower would make a real one.
// CHECK-LABEL: func.func private @moved(
// CHECK-NEXT:    %row = place.load
// CHECK-NEXT:    place.retain %row
// CHECK-NEXT:    par.sync {
// CHECK-NEXT:      %w = place.copy last %v
// CHECK-NEXT:      place.release %w
// CHECK:         place.release %row
// CHECK-NEXT:    func.return
func.func private @moved(%v: !place.buffer<none>, %i: index) {
  %row = place.load "rows" %v[%i] : !place.buffer<none>
  par.sync {
    %w = place.copy last %v of ["rows"]
    par.yield
  }
  place.keep %row
  func.return
}

// -----

// The search counts nothing, though its result must then outlive a store.
// CHECK-LABEL: func.func private @search_then_store(
// CHECK-NOT:     place.re
// CHECK:           scf.yield %next
// CHECK-NEXT:    }
// CHECK-NEXT:    place.retain %last
// CHECK:         place.keep %last
// CHECK-NEXT:    place.release %last
func.func private @search_then_store(%head: !place.buffer<none>, %i: index) {
  %last = scf.for %turn = %i to %i step %i iter_args(%at = %head) -> (!place.buffer<none>) {
    %next = place.load "next" %at[%i] : !place.buffer<none>
    scf.yield %next : !place.buffer<none>
  }
  %null = place.null
  place.store "next" %head[%i] = %null : !place.buffer<none>
  place.keep %last
  func.return
}
