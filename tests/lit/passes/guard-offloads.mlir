// RUN: gpu-opt %s --split-input-file -p 'place{offload=true},guard-offloads' | filecheck %s
// RUN: gpu-opt %s --split-input-file -p 'place{offload=true},guard-offloads{by_cost=true}' --remarks 2>%t | filecheck %s --check-prefix=COST
// RUN: filecheck %s --check-prefix=REMARK < %t

// With no other task, a named device always gets the loop, and its task runs in place.
// CHECK-LABEL: func.func @alone(
// CHECK-NEXT:    par.for %n on device
// REMARK: remark: its size, and where its data is, decide whether it goes there
// COST-LABEL:  func.func @alone(
// COST:          %[[THERE:.*]] = place.offload wait cost %{{.*}}, %{{.*}}(%v : !place.buffer<none>)
// COST-NEXT:     scf.if %[[THERE]]
// COST-NEXT:       par.for %n on device
// COST:              place.acquire readwrite %v in device
// COST:          } else {
// COST-NEXT:       par.for %n on host
// COST:              place.acquire readwrite %v in host
func.func @alone(%v: !place.buffer<none>, %n: index) {
  par.spawn {
    par.for %n attributes {place.anywhere} {
    ^bb0(%i: index):
      %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xindex>
      memref.store %i, %m[%i] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// The task may hold out for what comes after the loop, so there is no waiting for it.
// CHECK-LABEL: func.func @beside_a_task(
// CHECK:         place.offload(%v : !place.buffer<none>)
// CHECK:           par.for %n on device
// CHECK:           place.return_pinned(%v : !place.buffer<none>)
// CHECK:         } else {
func.func @beside_a_task(%v: !place.buffer<none>, %flag: !place.buffer<none>, %n: index) {
  %address = place.pin %v
  par.spawn {
    par.locked "flag" %flag[%n] { par.yield }
    par.yield
  }
  par.for %n attributes {place.anywhere} {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xindex>
    memref.store %i, %m[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// A flag that is only ever set needs no atomic, which a device would not have for a byte.
// CHECK-LABEL: func.func @flag(
// CHECK-NEXT:    par.for %n on device
// CHECK:           memref.store %x
func.func @flag(%flag: !place.buffer<none>, %n: index, %x: i1) {
  par.for %n attributes {place.anywhere} {
  ^bb0(%i: index):
    %m = place.acquire readwrite "flag" %flag : !place.buffer<none> -> memref<?xi1>
    %old = par.update replace %m[%n], %x : memref<?xi1>, i1 -> i1
    par.yield
  }
  func.return
}
