// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{the values that the body yields must be (), not (index)}}
  par.for %n { ^bb0(%i: index): par.yield %i : index }
  func.return
}

// -----

func.func @f(%n: index, %xs: !fa.array<i32>) {
  // expected-error @below {{the neutral element must be scalars}}
  %r = par.reduce %n neutral(%xs : !fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%i: index):
    par.yield %xs : !fa.array<i32>
  } combine {
  ^bb0(%a: !fa.array<i32>, %b: !fa.array<i32>):
    par.yield %a : !fa.array<i32>
  }
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{the arguments of the combiner must be (index, index), not (index)}}
  %r = par.reduce %n neutral(%n : index) -> index {
  ^bb0(%i: index):
    par.yield %i : index
  } combine {
  ^bb0(%a: index):
    par.yield %a : index
  }
  func.return
}

// -----

func.func @f(%n: index, %x: i32, %m: memref<?xi32>) {
  // expected-error @below {{a field is out of range}}
  %r = par.scan %n neutral(%x : i32) fields [1] into(%m : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %x : i32
  } combine {
  ^bb0(%a: i32, %b: i32):
    par.yield %a : i32
  }
  func.return
}

// -----

func.func @f(%n: index, %x: f32, %m: memref<?xi32>) {
  // expected-error @below {{the stored elements must be (f32), not (i32)}}
  %r = par.scan %n neutral(%x : f32) fields [0] into(%m : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %x : f32
  } combine {
  ^bb0(%a: f32, %b: f32):
    par.yield %a : f32
  }
  func.return
}

// -----

func.func @f(%n: index, %x: i32, %m: memref<?xi32>) {
  // expected-error @below {{the body must end in par.yield_if}}
  %r = par.compact %n into(%m : memref<?xi32>) { ^bb0(%i: index): par.yield %x : i32 }
  func.return
}

// -----

func.func @f(%n: index, %m: memref<?xf32>) {
  // expected-error @below {{counts must be integers}}
  par.histogram %n bins %n into(%m : memref<?xf32>) { ^bb0(%i: index): par.yield %i : index }
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{the arguments of the body must be (index), not ()}}
  par.chunks %n { par.yield }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{par.chunks}}
  par.ordered { par.yield }
  func.return
}

// -----

func.func @f(%n: index) {
  par.chunks %n {
  ^bb0(%i: index):
    // expected-error @below {{the values that the body yields must be (i32), not (index)}}
    %r = par.ordered -> i32 { par.yield %i : index }
    par.yield
  }
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the values that the body yields must be (), not (i32)}}
  par.spawn { par.yield %x : i32 }
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the values that the body yields must be (i64), not (i32)}}
  %y = par.sync -> i64 { par.yield %x : i32 }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{par.atomic}}
  par.take { par.yield }
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{with 'reeval', it must have two 'par.take's}}
  par.atomic reeval 0 {
    par.take { par.yield }
    par.yield
  }
  func.return
}

// -----

func.func @f(%at: index) {
  par.atomic {
    // expected-error @below {{'par.locked' cannot lie in a 'par.take'}}
    par.take {
      par.locked "n"[%at] { par.yield }
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

func.func @f(%m: memref<?xf32>, %i: index, %x: f32) {
  // expected-error @below {{it takes integers}}
  %r = par.update xor %m[%i], %x : memref<?xf32>, f32 -> f32
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %i: index) {
  // expected-error @below {{a field has a kind}}
  %r = par.update add %b[%i], %i : !place.buffer<none>, index -> index
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %i: index) {
  // expected-error @below {{only a scalar can be updated}}
  %r = par.update replace "h" %b[%i], %b : !place.buffer<none>, !place.buffer<none> -> !place.buffer<none>
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the value and the result must be}}
  %r = par.update add %m[%i], %i : memref<?xi32>, index -> index
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %i: index) {
  // expected-error @below {{a range lies in a buffer of scalars}}
  par.task (read %b[%i, %i] : !place.buffer<none>) {
    par.yield
  }
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{a task acquires its own memory}}
  par.task () {
    %x = memref.load %m[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

func.func @length_of_each_item(%n: index) {
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    // expected-error @below {{the length of a local array must come from outside the groups}}
    %array = par.local %item : memref<?xi32, 3 : i32>
    par.yield
  }
  func.return
}
