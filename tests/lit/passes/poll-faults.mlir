// RUN: gpu-opt %s -p poll-faults,poll-faults --split-input-file | filecheck %s

// Only the loops that depend on what other items write are at risk.
// CHECK-LABEL: func.func @within(
// CHECK-NOT:     check.poll
// CHECK:         scf.for %i = %item to %fixed
// CHECK:         check.poll
// CHECK-NEXT:    scf.for %j = %item to %shared
// CHECK-NOT:     check.poll
// CHECK:         } do {
// CHECK-NEXT:      check.poll
// CHECK-NOT:     check.poll
func.func @within(%buffer: !place.buffer<index>, %n: index, %ok: i1) attributes {fn.signature = #fn.signature<"within", ["xs", "ok"], (!fa.array<i64>, i1) -> (), loc(unknown)>} {
  %xs = place.acquire read %buffer in device : !place.buffer<index> -> memref<?xindex>
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xindex, 3 : i32>
    check.that %ok, "wrong"
    memref.store %n, %t[%item] : memref<?xindex, 3 : i32>
    par.barrier
    %fixed = memref.load %xs[%group] : memref<?xindex>
    scf.for %i = %item to %fixed step %n {
    }
    %shared = memref.load %t[%group] : memref<?xindex, 3 : i32>
    scf.for %j = %item to %shared step %n {
    }
    scf.while () : () -> () {
      %flag = simt.load %t[%group] : memref<?xindex, 3 : i32> -> index
      %waits = arith.cmpi ne, %flag, %n : index
      scf.condition(%waits)
    } do {
      scf.yield
    }
    par.yield
  }
  func.return
}

// -----

// After another kernel's fault, any memory may hold garbage.
// CHECK-LABEL: func.func @after(
// CHECK-NOT:     check.poll
// CHECK:         ^bb0(%second: index
// CHECK-NEXT:      check.poll
// CHECK-NOT:     check.poll
func.func @after(%xs: memref<?xindex>, %n: index, %ok: i1) {
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    check.that %ok, "wrong"
    scf.for %i = %item to %n step %n {
      memref.store %i, %xs[%i] : memref<?xindex>
    }
    par.yield
  }
  par.groups(%n) of(%n) on device {
  ^bb0(%second: index, %item: index):
    %stop = memref.load %xs[%item] : memref<?xindex>
    scf.for %i = %item to %stop step %n {
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @unchecked(
// CHECK-NOT:     check.poll
func.func @unchecked(%xs: memref<?xindex>, %n: index) {
  par.groups(%n) of(%n) on device {
  ^bb0(%group: index, %item: index):
    memref.store %n, %xs[%item] : memref<?xindex>
    par.barrier
    %stop = memref.load %xs[%group] : memref<?xindex>
    scf.for %i = %item to %stop step %n {
    }
    par.yield
  }
  func.return
}

// -----

// Of two versions of a kernel, only one runs.
// CHECK-LABEL: func.func @versions(
// CHECK-NOT:     check.poll
func.func @versions(%buffer: !place.buffer<index>, %n: index, %ok: i1) attributes {fn.signature = #fn.signature<"versions", ["xs", "ok"], (!fa.array<i64>, i1) -> (), loc(unknown)>} {
  %xs = place.acquire read %buffer in device : !place.buffer<index> -> memref<?xindex>
  scf.if %ok {
    par.groups(%n) of(%n) on device {
    ^bb0(%group: index, %item: index):
      check.that %ok, "wrong"
      par.yield
    }
  } else {
    par.groups(%n) of(%n) on device {
    ^bb0(%group: index, %item: index):
      %stop = memref.load %xs[%item] : memref<?xindex>
      scf.for %i = %item to %stop step %n {
      }
      par.yield
    }
  }
  func.return
}
