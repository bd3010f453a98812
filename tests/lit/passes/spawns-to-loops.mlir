// RUN: gpu-opt %s --split-input-file -p spawns-to-loops --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// What follows the loops may change what they load.
// REMARK: remark: its spawns become one parallel loop
// CHECK-LABEL: func.func @nest(
// CHECK-NOT:     par.spawn
// CHECK:           par.for
// CHECK:             place.load "scale"
// CHECK:             par.for
// CHECK-NEXT:        ^bb{{.*}}(%{{.*}}: index):
// CHECK-NEXT:          place.store
func.func @nest(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = place.load "scale" %v[%i] : f32
    scf.for %j = %c0 to %n step %c1 {
      par.spawn { place.store "items" %v[%j] = %x : f32  par.yield }
    }
  }
  func.return
}

// -----

// Each round waits for its tasks, so the rounds stay in order.
// CHECK-LABEL: func.func @rounds(
// CHECK:         scf.for
// CHECK-NEXT:      par.sync
// CHECK-NEXT:        par.spawn
// CHECK:               par.for
func.func @rounds(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %round = %c0 to %n step %c1 {
    par.sync {
      scf.for %i = %c0 to %n step %c1 {
        par.spawn { place.store "items" %v[%i] = %round : index  par.yield }
      }
      par.yield
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @fixed_condition(
// CHECK:         scf.if %c {
// CHECK:           par.for
// CHECK:         } else {
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        place.store
func.func @fixed_condition(%v: !place.buffer<none>, %n: index, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    par.spawn if %c { place.store "items" %v[%i] = %i : index  par.yield }
  }
  func.return
}

// -----

// REMARK: remark: spawns its tasks one by one: the code between the spawns has effects
// CHECK-LABEL: func.func @ordered_store(
// CHECK-NOT:     par.for
func.func @ordered_store(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    place.store "last" %v[%c0] = %i : index
    par.spawn { place.store "items" %v[%i] = %i : index  par.yield }
  }
  func.return
}

// -----

// REMARK: remark: spawns its tasks one by one: a task may change what the code between the spawns has read
// CHECK-LABEL: func.func @reads_ahead(
// CHECK-NOT:     par.for
func.func @reads_ahead(%v: !place.buffer<none>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %x = place.load "items" %v[%next] : index
    par.spawn { place.store "items" %v[%i] = %x : index  par.yield }
  }
  func.return
}

// -----

// REMARK: remark: spawns its tasks one by one: they may wait for each other
// CHECK-LABEL: func.func @consumer_and_producer(
// CHECK-NOT:     par.for
func.func @consumer_and_producer(%flags: !place.buffer<none>, %n: index, %true: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    par.spawn {
      scf.while () : () -> () {
        %busy = par.update keep "flags" %flags[%i], %true : !place.buffer<none>, i1 -> i1
        scf.condition(%busy)
      } do {
        scf.yield
      }
      par.yield
    }
    par.spawn {
      %old = par.update xor "flags" %flags[%i], %true : !place.buffer<none>, i1 -> i1
      par.yield
    }
  }
  func.return
}
