// RUN: gpu-opt %s --split-input-file -p remove-copies --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// One parameter is only read, the other is written, and the result is a local vector.
// REMARK: remark: copy removed: neither it nor the original changes while it is used
// REMARK: remark: copy removed, unless something else still refers to the original
// REMARK: remark: copy removed: the original is not used again
// CHECK-LABEL: func.func @parameters_and_result(
// CHECK-NEXT:    %own_b = place.copy last %b
// CHECK-NEXT:    %r = place.new
// CHECK-NEXT:    place.load "items" %a[%i]
// CHECK:         func.return %r
func.func @parameters_and_result(%a: !place.buffer<none>, %b: !place.buffer<none>, %i: index) -> !place.buffer<none> {
  %own_a = place.copy %a of ["items"]
  %own_b = place.copy %b of ["items"]
  %r = place.new %i of #place.layout<4>
  %x = place.load "items" %own_a[%i] : i32
  place.store "items" %own_b[%i] = %x : i32
  place.store "items" %r[%i] = %x : i32
  %y = place.load "items" %own_a[%i] : i32
  "test.op"(%y) : (i32) -> ()
  %result = place.copy %r of ["items"]
  func.return %result : !place.buffer<none>
}

// -----

// The reference may lead to the original.
// CHECK-LABEL: func.func @changed_meanwhile(
// CHECK-NEXT:    %own = place.copy %a
func.func @changed_meanwhile(%a: !place.buffer<none>, %other: !place.buffer<none>, %i: index, %x: i32) -> i32 {
  %own = place.copy %a of ["items"]
  place.store "items" %other[%i] = %x : i32
  %y = place.load "items" %own[%i] : i32
  "test.op"(%a) : (!place.buffer<none>) -> ()
  func.return %y : i32
}

// -----

// The task may still be reading when the caller changes the original.
// CHECK-LABEL: func.func @outlives(
// CHECK:         %own = place.copy last %a
func.func @outlives(%a: !place.buffer<none>, %i: index) {
  "test.op"(%a) : (!place.buffer<none>) -> ()
  %own = place.copy %a of ["items"]
  par.spawn {
    %y = place.load "items" %own[%i] : i32
    "test.op"(%y) : (i32) -> ()
    par.yield
  }
  func.return
}

// -----

// Once the flag is up, the other task may change the original.
// CHECK-LABEL: func.func @signals(
// CHECK:         %own = place.copy %a
func.func @signals(%a: !place.buffer<none>, %flag: !place.buffer<none>, %i: index) -> index {
  par.spawn { place.store "items" %a[%i] = %i : index  par.yield }
  %own = place.copy %a of ["items"]
  %old = par.update replace "flag" %flag[%i], %i : !place.buffer<none>, index -> index
  %y = place.load "items" %own[%i] : index
  "test.op"(%a) : (!place.buffer<none>) -> ()
  func.return %y : index
}

// -----

// No caller's vector can be the one that the reference leads to.
// CHECK-LABEL: func.func private @divide(
// CHECK-NOT:     place.copy
func.func private @divide(%a: !place.buffer<none>, %other: !place.buffer<none>, %i: index) {
  %own = place.copy %a of ["items"]
  place.store "items" %other[%i] = %i : index
  func.call @divide(%own, %other, %i) : (!place.buffer<none>, !place.buffer<none>, index) -> ()
  func.return
}
func.func @conquer(%other: !place.buffer<none>, %i: index) {
  %v = place.new %i of #place.layout<8>
  place.store "items" %v[%i] = %i : index
  func.call @divide(%v, %other, %i) : (!place.buffer<none>, !place.buffer<none>, index) -> ()
  place.store "items" %v[%i] = %i : index
  func.return
}

// -----

// Each field gives its vector up, since it is about to get another.
// CHECK-LABEL: func.func @swap(
// CHECK:         place.store "S.a" %s[%i] = %[[NULL:.*]] :
// CHECK-NEXT:    place.copy last %a
// CHECK:         place.store "S.b" %s[%j] = %[[NULL]] :
// CHECK-NEXT:    place.copy last %b
func.func @swap(%s: !place.buffer<none>, %i: index, %j: index) {
  %a = place.load "S.a" %s[%i] : !place.buffer<none>
  %t = place.copy %a of ["items"]
  %b = place.load "S.b" %s[%j] : !place.buffer<none>
  %u = place.copy %b of ["items"]
  place.store "S.a" %s[%i] = %u : !place.buffer<none>
  place.store "S.b" %s[%j] = %t : !place.buffer<none>
  func.return
}

// -----

// Giving a field up is one more use of its record, whose own copy is looked at next.
// CHECK-LABEL: func.func @field_then_record(
// CHECK:         %a = place.load "S.a" %s[%i]
// CHECK-NEXT:    place.store "S.a" %s[%i]
// CHECK-NEXT:    %t = place.copy last %a
// CHECK:         %whole = place.copy last %s
func.func @field_then_record(%s: !place.buffer<none>, %i: index) -> !place.buffer<none> {
  %a = place.load "S.a" %s[%i] : !place.buffer<none>
  %t = place.copy %a of ["items"]
  place.store "S.a" %s[%i] = %t : !place.buffer<none>
  %whole = place.copy %s of ["S.a", "items"]
  func.return %whole : !place.buffer<none>
}

// -----

// Likewise for a copy in a callee, which asks what its callers do to the record.
// CHECK-LABEL: func.func @gives_up_then_calls(
// CHECK:         %t = place.copy last %a
// CHECK-LABEL: func.func private @reads_later(
// CHECK-NOT:     place.copy
func.func @gives_up_then_calls(%i: index) {
  %s = place.new %i of #place.layout<8, owned [0]>
  %a = place.load "S.a" %s[%i] : !place.buffer<none>
  %t = place.copy %a of ["items"]
  %new = place.new %i of #place.layout<8>
  place.store "S.a" %s[%i] = %new : !place.buffer<none>
  place.store "items" %t[%i] = %i : index
  func.call @reads_later(%s, %i) : (!place.buffer<none>, index) -> ()
  func.return
}
func.func private @reads_later(%s: !place.buffer<none>, %i: index) {
  %own = place.copy %s of ["S.a", "items"]
  par.spawn {
    %a = place.load "S.a" %own[%i] : !place.buffer<none>
    %x = place.load "items" %a[%i] : index
    "test.op"(%x) : (index) -> ()
    par.yield
  }
  func.return
}

// -----

// The record is not named again, but the vector that was loaded from it is.
// CHECK-LABEL: func.func @part_in_use(
// CHECK:         %own = place.copy last %s
func.func @part_in_use(%i: index) -> index {
  %s = place.new %i of #place.layout<8, owned [0]>
  %new = place.new %i of #place.layout<8>
  place.store "S.a" %s[%i] = %new : !place.buffer<none>
  %before = place.load "S.a" %s[%i] : !place.buffer<none>
  %own = place.copy %s of ["S.a", "items"]
  %after = place.load "S.a" %own[%i] : !place.buffer<none>
  place.store "items" %after[%i] = %i : index
  %x = place.load "items" %before[%i] : index
  func.return %x : index
}

// -----

// Freeing the original makes its handles null, but not those of a copy.
// CHECK-LABEL: func.func @freed_meanwhile(
// CHECK-NEXT:    %own = place.copy %s
func.func @freed_meanwhile(%s: !place.buffer<none>, %i: index) -> index {
  %own = place.copy %s of ["S.a", "items"]
  %freed = place.free %s
  %a = place.load "S.a" %own[%i] : !place.buffer<none>
  %n = place.count %a
  func.return %n : index
}

// -----

// During the call, C may let another task look at the field.
// CHECK-LABEL: func.func @shown_meanwhile(
// CHECK-NOT:     place.null
// CHECK:         %t = place.copy %a
func.func @shown_meanwhile(%s: !place.buffer<none>, %i: index) {
  %a = place.load "S.a" %s[%i] : !place.buffer<none>
  %t = place.copy %a of ["items"]
  ffi.call "pthread_barrier_wait"(%i) : (index) -> ()
  ffi.call "pthread_barrier_wait"(%i) : (index) -> ()
  place.store "S.a" %s[%i] = %t : !place.buffer<none>
  func.return
}
