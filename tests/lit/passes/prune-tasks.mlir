// RUN: gpu-opt %s --split-input-file -p prune-tasks | filecheck %s

// CHECK-LABEL: func.func @last_spawn(
// CHECK-NEXT:    par.sync if %c {
// CHECK-NEXT:      par.spawn if %c {
// CHECK-NEXT:        "test.op"() {first}
// CHECK:           }
// CHECK-NEXT:      "test.op"() {second}
func.func @last_spawn(%c: i1) {
  par.sync if %c {
    par.spawn if %c { "test.op"() {first} : () -> ()  par.yield }
    par.spawn if %c { "test.op"() {second} : () -> ()  par.yield }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @empty_scopes(
// CHECK-NEXT:    par.for
// CHECK:         }
// CHECK-NEXT:    place.store "items" %v[%n]
// CHECK-NEXT:    func.return
func.func @empty_scopes(%v: !place.buffer<none>, %n: index) {
  par.sync {
    par.spawn {
      par.for %n { ^bb0(%i: index): place.store "items" %v[%i] = %i : index  par.yield }
      par.yield
    }
    par.release {
      par.atomic { par.take { par.yield }  place.store "items" %v[%n] = %n : index  par.yield }
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// The `sync` may be off, and then the task is the caller's to wait for.
// CHECK-LABEL: func.func @may_not_wait(
// CHECK:         par.spawn
func.func @may_not_wait(%c: i1) {
  par.sync if %c {
    par.spawn { "test.op"() : () -> ()  par.yield }
    par.yield
  }
  func.return
}
