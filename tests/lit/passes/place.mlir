// RUN: gpu-opt %s -p 'place{offload=true}' --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: gpu-opt %s -p place --split-input-file | filecheck %s --check-prefix=HOST

// CHECK-LABEL: func.func @copy(
// CHECK:         %[[TO:.*]] = place.acquire write %ys in device
// CHECK-NEXT:    par.for %n on device
// CHECK:         place.acquire read %xs in device
// CHECK:         memref.store %x, %[[TO]]
// HOST-LABEL:  func.func @copy(
// HOST-NEXT:     place.acquire write %ys in host
// HOST-NEXT:     par.for %n on host
// HOST:          place.acquire read %xs in host
func.func @copy(%xs: !place.buffer<i32>, %ys: !place.buffer<i32>, %n: index) {
  %to = place.acquire write %ys : !place.buffer<i32> -> memref<?xi32>
  // expected-remark @below {{offloaded to the device}}
  par.for %n {
  ^bb0(%i: index):
    %from = place.acquire read %xs : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %from[%i] : memref<?xi32>
    memref.store %x, %to[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @nest(
// CHECK-NEXT:    par.for %n on device
// CHECK:         par.for %n {
func.func @nest(%n: index) {
  // expected-remark @below {{offloaded to the device}}
  par.for %n {
  ^bb0(%i: index):
    par.for %n { ^bb0(%j: index): par.yield }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @recursive(
// CHECK-NEXT:    par.for %n on host
func.func @recursive(%n: index) {
  // expected-remark @below {{runs on the CPU: it calls 'again', which is recursive}}
  par.for %n {
  ^bb0(%i: index):
    func.call @again() : () -> ()
    par.yield
  }
  func.return
}
func.func private @again() {
  func.call @again() : () -> ()
  func.return
}

// -----

// CHECK-LABEL: func.func @allocates(
// CHECK-NEXT:    par.for %n on host
func.func @allocates(%n: index) {
  // expected-remark @below {{runs on the CPU: it makes a temporary array for each element}}
  par.for %n {
  ^bb0(%i: index):
    %t = place.alloc %i : !place.buffer<i32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @shorter_than_a_launch(
// CHECK:         par.for %n on host
func.func @shorter_than_a_launch() {
  %n = arith.constant 3 : index
  par.for %n { ^bb0(%i: index): par.yield }
  func.return
}

// -----

// CHECK-LABEL: func.func @already_placed(
// CHECK-NEXT:    par.for %n on host
func.func @already_placed(%n: index) {
  par.for %n on host { ^bb0(%i: index): par.yield }
  func.return
}

// -----

// CHECK-LABEL: func.func @lone_read(
// CHECK-NEXT:    %[[X:.*]] = place.peek %xs[%i]
// CHECK-NEXT:    func.return %[[X]]
// HOST-LABEL:  func.func @lone_read(
// HOST-NEXT:     place.acquire read %xs in host
// HOST-NEXT:     memref.load
func.func @lone_read(%xs: !place.buffer<i32>, %i: index) -> i32 {
  %m = place.acquire read %xs : !place.buffer<i32> -> memref<?xi32>
  %x = memref.load %m[%i] : memref<?xi32>
  func.return %x : i32
}

// -----

// CHECK-LABEL: func.func @explicit(
// CHECK-NEXT:    par.for %n on device
// CHECK:         par.for %n on host
builtin.module attributes {place.explicit} {
  func.func @explicit(%n: index) {
    // expected-remark @below {{offloaded to the device}}
    par.for %n attributes {place.on_device} { ^bb0(%i: index): par.yield }
    par.for %n { ^bb0(%i: index): par.yield }
    func.return
  }
}

// -----

// CHECK-LABEL: func.func @short(
// CHECK:         par.for %n on host
func.func @short() {
  %n = arith.constant 4 : index
  par.for %n { ^bb0(%i: index): par.yield }
  func.return
}

// -----

// CHECK-LABEL: func.func @boxed(
// CHECK-NEXT:    par.for %n on host
func.func @boxed(%n: index, %box: !rec.box) {
  // expected-remark @below {{runs on the CPU: it uses a value that lives on the heap}}
  par.for %n {
  ^bb0(%i: index):
    %x = rec.load %box : i32
    par.yield
  }
  func.return
}

// -----

// A box that was peeked at would not be counted.
// CHECK-LABEL: func.func @lone_box(
// CHECK-NEXT:    place.acquire read %boxes in host
// CHECK-NEXT:    memref.load
func.func @lone_box(%boxes: !place.buffer<!rec.box>, %i: index) -> !rec.box {
  %m = place.acquire read %boxes : !place.buffer<!rec.box> -> memref<?x!rec.box>
  %box = memref.load %m[%i] : memref<?x!rec.box>
  func.return %box : !rec.box
}

// -----

// CHECK-LABEL: func.func @too_large_for_a_thread(
// CHECK:         par.for %n on host
func.func @too_large_for_a_thread(%n: index) {
  %many = arith.constant 5000 : index
  // expected-remark @below {{runs on the CPU: its arrays need more than the 16 KiB of a thread}}
  par.for %n {
  ^bb0(%i: index):
    %t = place.alloc %many : !place.buffer<i32>
    par.yield
  }
  func.return
}
