// RUN: gpu-opt %s -p hoist-acquires --split-input-file | filecheck %s

// CHECK-LABEL: func.func @merged(
// CHECK-NEXT:    %[[M:.*]] = place.acquire readwrite %xs in host
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    memref.load %[[M]]
// CHECK-NEXT:    memref.store %x, %[[M]]
func.func @merged(%xs: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    %again = place.acquire write %xs in host : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %again[%i] : memref<?xi32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @resized(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    place.acquire
func.func @resized(%xs: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    place.resize %xs to %i : !place.buffer<i32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @another_type(
// CHECK-NEXT:    place.acquire
// CHECK-NEXT:    scf.for
func.func @another_type(%xs: !place.buffer<i32>, %ys: !place.buffer<f32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    place.resize %ys to %i : !place.buffer<f32>
  }
  func.return
}

// -----

// The two parameters may be one buffer.
// CHECK-LABEL: func.func @written_on_the_device(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    place.acquire read %xs in host
// CHECK:         place.acquire write %ys in device
func.func @written_on_the_device(%xs: !place.buffer<i32>, %ys: !place.buffer<i32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    %m = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    %far = place.acquire write %ys in device : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %far[%i] : memref<?xi32>
  }
  func.return
}

// -----

// With no device, nothing disturbs records. Each kind and type keeps an acquire of its own.
// CHECK-LABEL: func.func private @records(
// CHECK-NEXT:    %a = place.acquire readwrite "x" %v
// CHECK-NEXT:    %c = place.acquire read "y" %v
// CHECK-NEXT:    %d = place.acquire read "y" %v
// CHECK-NEXT:    scf.for
// CHECK-NOT:       place.acquire
// CHECK:           par.spawn
// CHECK-NEXT:        %e = place.acquire
// CHECK-NEXT:        scf.for
func.func private @records(%v: !place.buffer<none>, %n: index) {
  scf.for %i = %n to %n step %n {
    %a = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %b = place.acquire readwrite "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %c = place.acquire read "y" %v in host : !place.buffer<none> -> memref<?xi32>
    %d = place.acquire read "y" %v in host : !place.buffer<none> -> memref<?xf64>
    "test.op"(%a, %b, %c, %d) : (memref<?xi32>, memref<?xi32>, memref<?xi32>, memref<?xf64>) -> ()
    func.call @records(%v, %i) : (!place.buffer<none>, index) -> ()
    par.spawn {
      scf.for %j = %n to %n step %n {
        %e = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
        %x = memref.load %e[%j] : memref<?xi32>
      }
      par.yield
    }
  }
  func.return
}

// -----

func.func private @reach(%holder: !place.buffer<none>, %i: index) {
  %found = place.load "v" %holder[%i] : !place.buffer<none>
  %far = place.acquire readwrite "y" %found in host : !place.buffer<none> -> memref<?xindex>
  memref.store %i, %far[%i] : memref<?xindex>
  func.return
}

// The callee stays on the host.
// CHECK-LABEL: func.func private @same_side(
// CHECK:         %m = place.acquire
// CHECK-NEXT:    scf.for
func.func private @same_side(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    func.call @reach(%w, %i) : (!place.buffer<none>, index) -> ()
  }
  func.return
}

// -----

func.func private @reach(%holder: !place.buffer<none>, %i: index) {
  %found = place.load "v" %holder[%i] : !place.buffer<none>
  %far = place.acquire readwrite "y" %found in device : !place.buffer<none> -> memref<?xindex>
  memref.store %i, %far[%i] : memref<?xindex>
  func.return
}

// The callee may find the buffer, and another kind is part of the same copy.
// CHECK-LABEL: func.func private @reached_by_a_callee(
// CHECK:         scf.for
// CHECK-NEXT:      %m = place.acquire
func.func private @reached_by_a_callee(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    func.call @reach(%w, %i) : (!place.buffer<none>, index) -> ()
  }
  func.return
}

// -----

// A store of a handle takes its buffer to the host.
// CHECK-LABEL: func.func private @handle_stored(
// CHECK:         scf.for
// CHECK-NEXT:      %m = place.acquire
func.func private @handle_stored(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    place.store "h" %w[%i] = %w : !place.buffer<none>
  }
  func.return
}

// -----

// The address may lie in the buffer.
// CHECK-LABEL: func.func private @pinned(
// CHECK:         scf.for
// CHECK-NEXT:      %m = place.acquire
func.func private @pinned(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in device : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    ffi.store %n[%i] = %x : i32
  }
  func.return
}

// -----

// Another task may launch a kernel in its turn.
// CHECK-LABEL: func.func private @locked(
// CHECK:         scf.for
// CHECK-NEXT:      %m = place.acquire
func.func private @locked(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    par.locked "lock" %w[%i] { par.yield }
  }
  func.return
}

// -----

// A new buffer is not this one.
// CHECK-LABEL: func.func private @another_buffer(
// CHECK:         %m = place.acquire
// CHECK-NEXT:    scf.for
func.func private @another_buffer(%v: !place.buffer<none>, %w: !place.buffer<none>, %n: index) {
  %elsewhere = place.acquire read %w in device : !place.buffer<none> -> memref<?xi8>
  %byte = memref.load %elsewhere[%n] : memref<?xi8>
  scf.for %i = %n to %n step %n {
    %m = place.acquire read "x" %v in host : !place.buffer<none> -> memref<?xi32>
    %x = memref.load %m[%i] : memref<?xi32>
    %t = place.new %n of #place.layout<4>
    %far = place.acquire readwrite "x" %t in device : !place.buffer<none> -> memref<?xi32>
    memref.store %x, %far[%i] : memref<?xi32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @parts_in_even_steps(
// CHECK-DAG:     %[[START:.*]] = arith.constant 4 :
// CHECK-DAG:     %[[LENGTH:.*]] = arith.constant 5 :
// CHECK:         %[[M:.*]] = place.acquire readwrite %xs[%[[START]], %[[LENGTH]]] in host
// CHECK-NEXT:    scf.for
// CHECK-NOT:     place.acquire
// CHECK:         memref.store %x, %[[M]]
func.func @parts_in_even_steps(%xs: !place.buffer<i32>) {
  %one = arith.constant 1 : index
  %from = arith.constant 5 : index
  %to = arith.constant 9 : index
  scf.for %i = %from to %to step %one {
    %before = arith.subi %i, %one : index
    %m = place.acquire read %xs[%before, %one] in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %m[%before] : memref<?xi32>
    %again = place.acquire readwrite %xs[%i, %one] in host : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %again[%i] : memref<?xi32>
  }
  func.return
}

// -----

// The rest of the buffer keeps its values.
// CHECK-LABEL: func.func @parts_anywhere(
// CHECK:         place.acquire readwrite %xs in host
// CHECK-NEXT:    scf.for
func.func @parts_anywhere(%xs: !place.buffer<i32>, %n: index, %one: index, %x: i32) {
  scf.for %i = %one to %n step %one {
    %at = arith.muli %i, %i : index
    %m = place.acquire write %xs[%at, %one] in host : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %m[%at] : memref<?xi32>
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @parts_on_the_device(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:    place.acquire readwrite %xs[%i, %one] in device
func.func @parts_on_the_device(%xs: !place.buffer<i32>, %n: index, %one: index, %x: i32) {
  scf.for %i = %one to %n step %one {
    %m = place.acquire readwrite %xs[%i, %one] in device : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %m[%i] : memref<?xi32>
  }
  func.return
}

// -----

// A task that only reads leaves a copy good for reading. Its own acquires stay inside it.
// CHECK-LABEL: func.func @beside_tasks(
// CHECK-NEXT:    place.acquire read %xs[%n, %one] in host
// CHECK-NEXT:    scf.for
// CHECK:         par.task
// CHECK-NEXT:    place.acquire readwrite %ys[%one, %n] in host
// CHECK:         par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    place.acquire read %ys[%n, %one] in host
func.func @beside_tasks(%xs: !place.buffer<f32>, %ys: !place.buffer<i32>, %n: index, %one: index) {
  scf.for %i = %one to %n step %one {
    %m = place.acquire read %xs[%n, %one] in host : !place.buffer<f32> -> memref<?xf32>
    %x = memref.load %m[%n] : memref<?xf32>
    %whole = arith.fptosi %x : f32 to i32
    par.task (read %xs[%one, %n] : !place.buffer<f32>, readwrite %ys[%one, %n] : !place.buffer<i32>) {
      %own = place.acquire readwrite %ys[%one, %n] in host : !place.buffer<i32> -> memref<?xi32>
      memref.store %whole, %own[%i] : memref<?xi32>
      par.yield
    }
    %after = place.acquire read %ys[%n, %one] in host : !place.buffer<i32> -> memref<?xi32>
    %y = memref.load %after[%n] : memref<?xi32>
    ffi.call "abs"(%y) : (i32) -> ()
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @in_straight_code(
// CHECK-NEXT:    %[[M:.*]] = place.acquire readwrite %xs[%i, %n] in host
// CHECK-NEXT:    memref.load %[[M]]
// CHECK-NEXT:    memref.store %x, %[[M]]
// CHECK-NEXT:    func.call
// CHECK-NEXT:    place.acquire readwrite %xs[%i, %n] in host
func.func @in_straight_code(%xs: !place.buffer<i32>, %i: index, %n: index) {
  %a = place.acquire read %xs[%i, %n] in host : !place.buffer<i32> -> memref<?xi32>
  %x = memref.load %a[%i] : memref<?xi32>
  %b = place.acquire readwrite %xs[%i, %n] in host : !place.buffer<i32> -> memref<?xi32>
  memref.store %x, %b[%n] : memref<?xi32>
  func.call @in_straight_code(%xs, %n, %i) : (!place.buffer<i32>, index, index) -> ()
  %c = place.acquire readwrite %xs[%i, %n] in host : !place.buffer<i32> -> memref<?xi32>
  memref.store %x, %c[%i] : memref<?xi32>
  func.return
}

// -----

// What lies between two parts may be large.
// CHECK-LABEL: func.func @parts_far_apart(
// CHECK-NEXT:    place.acquire read %xs[%here, %n] in host
// CHECK-NEXT:    place.acquire readwrite %xs[%there, %n] in host
// CHECK-NEXT:    scf.for
func.func @parts_far_apart(%xs: !place.buffer<i32>, %here: index, %there: index, %n: index) {
  scf.for %i = %here to %there step %n {
    %from = place.acquire read %xs[%here, %n] in host : !place.buffer<i32> -> memref<?xi32>
    %x = memref.load %from[%here] : memref<?xi32>
    %to = place.acquire readwrite %xs[%there, %n] in host : !place.buffer<i32> -> memref<?xi32>
    memref.store %x, %to[%there] : memref<?xi32>
  }
  func.return
}
