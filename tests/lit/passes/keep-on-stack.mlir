// RUN: gpu-opt %s -p bound-arrays,keep-on-stack --split-input-file | filecheck %s

// CHECK-LABEL: func.func @small(
// CHECK:         par.for
// CHECK-NOT:     place.
// CHECK:         %[[M:.*]] = memref.alloca() : memref<4xindex>
// CHECK-NEXT:    memref.store %i, %[[M]][%k]
// CHECK-NEXT:    memref.load %[[M]][%k]
func.func @small(%n: index, %k: index) {
  %four = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %t = place.alloc %four : !place.buffer<index>
    %w = place.acquire write %t : !place.buffer<index> -> memref<?xindex>
    memref.store %i, %w[%k] : memref<?xindex>
    %r = place.acquire read %t : !place.buffer<index> -> memref<?xindex>
    %x = memref.load %r[%k] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @refused(
// CHECK-NOT:     memref.alloca
// CHECK:         %outside = place.alloc
// CHECK-NEXT:    par.for
// CHECK:         %dynamic = place.alloc
// CHECK-NEXT:    %large = place.alloc
// CHECK-NEXT:    %grows = place.alloc
// CHECK-NEXT:    place.resize
// CHECK-NEXT:    %escapes = place.alloc
func.func @refused(%n: index) {
  %four = arith.constant 4 : index
  %many = arith.constant 4097 : index
  %outside = place.alloc %four : !place.buffer<i32>
  par.for %n {
  ^bb0(%i: index):
    %dynamic = place.alloc %n : !place.buffer<i32>
    %large = place.alloc %many : !place.buffer<i32>
    %grows = place.alloc %four : !place.buffer<i32>
    place.resize %grows to %i : !place.buffer<i32>
    %escapes = place.alloc %four : !place.buffer<i32>
    %box = rec.box(%escapes : !place.buffer<i32>)
    par.yield
  }
  func.return
}

// -----

// The arrays of one loop share its room.
// CHECK-LABEL: func.func @room(
// CHECK:         memref.alloca() : memref<3000xi32>
// CHECK-NEXT:    %second = place.alloc
func.func @room(%n: index) {
  %many = arith.constant 3000 : index
  par.for %n {
  ^bb0(%i: index):
    %first = place.alloc %many : !place.buffer<i32>
    %second = place.alloc %many : !place.buffer<i32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @zeroed(
// CHECK:         par.for
// CHECK:         %[[M:.*]] = memref.alloca() : memref<4xi32>
// CHECK:         scf.for %[[J:\w+]] =
// CHECK:         memref.store %{{.*}}, %[[M]][%[[J]]]
func.func @zeroed(%n: index) {
  %four = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %t = place.alloc zeroed %four : !place.buffer<i32>
    par.yield
  }
  func.return
}

// -----

// A thread that changes a constant gets a copy of its own.
// CHECK-LABEL: func.func @changes_a_constant(
// CHECK:         %s = place.constant "abcd"
// CHECK-NEXT:    par.for
// CHECK-NOT:     place.own
// CHECK:         %[[M:.*]] = memref.alloca() : memref<4xi8>
// CHECK:         place.acquire read %s
// CHECK:         scf.for
// CHECK:         memref.store %x, %[[M]][%k]
func.func @changes_a_constant(%n: index, %k: index, %x: i8) {
  %zero = arith.constant 0 : index
  %four = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %s = place.constant "abcd"
    %t = place.own %s[%zero, %four] : !place.buffer<i8> -> !place.buffer<i8>
    %m = place.acquire readwrite %t : !place.buffer<i8> -> memref<?xi8>
    memref.store %x, %m[%k] : memref<?xi8>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK:         scf.for
// CHECK-NEXT:    memref.alloca() : memref<4xi32>
// CHECK-NEXT:    %for_a_kernel = place.alloc
func.func @on_the_host(%n: index, %x: i32) {
  %four = arith.constant 4 : index
  scf.for %i = %four to %n step %four {
    %plain = place.alloc %four : !place.buffer<i32>
    %for_a_kernel = place.alloc %four : !place.buffer<i32>
    %m = place.acquire write %for_a_kernel : !place.buffer<i32> -> memref<?xi32>
    par.for %four attributes {place.on_device} {
    ^bb0(%j: index):
      memref.store %x, %m[%j] : memref<?xi32>
      par.yield
    }
  }
  func.return
}

// -----

// Each frame would hold the array.
// CHECK-LABEL: func.func @recursive(
// CHECK:         %t = place.alloc
func.func @recursive(%n: index) {
  %four = arith.constant 4 : index
  scf.for %i = %four to %n step %four {
    %t = place.alloc %four : !place.buffer<i32>
    func.call @recursive(%i) : (index) -> ()
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @variable(
// CHECK-NOT:     place.new
// CHECK:         %[[FLOATS:.*]] = memref.alloca() : memref<2xf64>
// CHECK:         memref.store %{{.*}}, %[[FLOATS]]
// CHECK:         %[[INTS:.*]] = memref.alloca() : memref<4xi32>
// CHECK:         memref.store %{{.*}}, %[[INTS]]
// CHECK:         par.spawn if %c
// CHECK-NEXT:      memref.store %x, %[[INTS]][%i]
// CHECK:         memref.load %[[FLOATS]][%i]
func.func private @variable(%i: index, %x: i32, %c: i1, %d: i1) {
  %one = arith.constant 1 : index
  %v = place.new %one of #place.layout<16>
  par.sync if %c {
    par.spawn if %c {
      %m = place.acquire readwrite "x" %v : !place.buffer<none> -> memref<?xi32>
      memref.store %x, %m[%i] : memref<?xi32>
      par.yield
    }
    par.yield
  }
  %f = place.acquire read "f" %v : !place.buffer<none> -> memref<?xf64>
  %y = memref.load %f[%i] : memref<?xf64>
  func.call @variable(%i, %x, %c, %d) : (index, i32, i1, i1) -> ()
  func.return
}

// -----

// CHECK-LABEL: func.func private @tasks_that_may_outlive(
// CHECK-NOT:     memref.alloca
// CHECK:         func.return
func.func private @tasks_that_may_outlive(%i: index, %x: i32, %c: i1, %d: i1) {
  %one = arith.constant 1 : index
  %unsynced = place.new %one of #place.layout<4>
  par.spawn {
    %m = place.acquire readwrite "x" %unsynced : !place.buffer<none> -> memref<?xi32>
    memref.store %x, %m[%i] : memref<?xi32>
    par.yield
  }
  %another_condition = place.new %one of #place.layout<4>
  par.sync if %c {
    par.spawn if %d {
      %m = place.acquire readwrite "x" %another_condition : !place.buffer<none> -> memref<?xi32>
      memref.store %x, %m[%i] : memref<?xi32>
      par.yield
    }
    par.yield
  }
  %nested = place.new %one of #place.layout<4>
  par.sync if %c {
    par.spawn if %c {
      par.spawn {
        %m = place.acquire readwrite "x" %nested : !place.buffer<none> -> memref<?xi32>
        memref.store %x, %m[%i] : memref<?xi32>
        par.yield
      }
      par.yield
    }
    par.yield
  }
  par.sync {
    %inside = place.new %one of #place.layout<4>
    par.spawn {
      %m = place.acquire readwrite "x" %inside : !place.buffer<none> -> memref<?xi32>
      memref.store %x, %m[%i] : memref<?xi32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func private @records_that_stay(
// CHECK:         %unknown = place.new
// CHECK:         %with_a_handle = place.new
// CHECK:         %large_for_recursion = place.new
// CHECK:         %pinned = place.new
// CHECK:         %updated = place.new
// CHECK:         %for_a_kernel = place.new
func.func private @records_that_stay(%i: index, %x: i32, %c: i1, %d: i1) {
  %one = arith.constant 1 : index
  %unknown = place.new %i of #place.layout<4>
  %with_a_handle = place.new %one of #place.layout<8, shared [0]>
  %large_for_recursion = place.new %one of #place.layout<512>
  %large = place.acquire read %large_for_recursion : !place.buffer<none> -> memref<?xi8>
  %pinned = place.new %one of #place.layout<4>
  %address = place.pin %pinned
  %updated = place.new %one of #place.layout<4>
  %u = place.acquire readwrite %updated : !place.buffer<none> -> memref<?xi32>
  %old = par.update add %u[%i], %x : memref<?xi32>, i32 -> i32
  %for_a_kernel = place.new %one of #place.layout<4>
  par.for %one {
  ^bb0(%j: index):
    %m = place.acquire readwrite "x" %for_a_kernel : !place.buffer<none> -> memref<?xi32>
    memref.store %x, %m[%i] : memref<?xi32>
    par.yield
  }
  func.call @records_that_stay(%i, %x, %c, %d) : (index, i32, i1, i1) -> ()
  func.return
}

// -----

// Each thread copies from the heap into its own memory, and from there into more of it.
// CHECK-LABEL: func.func private @copies(
// CHECK:         %shared = place.new
// CHECK:         par.for
// CHECK:           %[[OWN:.*]] = memref.alloca() : memref<4xi32>
// CHECK-NEXT:      %[[SHARED:.*]] = place.acquire read %shared
// CHECK:           memref.load %[[SHARED]]
// CHECK:           %[[SECOND:.*]] = memref.alloca() : memref<4xi32>
// CHECK:           memref.load %[[OWN]]
// CHECK:           memref.store %x, %[[SECOND]][%i]
// CHECK-NEXT:      %of_unknown_size = place.copy %v
func.func private @copies(%v: !place.buffer<none>, %n: index, %x: i32) {
  %four = arith.constant 4 : index
  %shared = place.new %four of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    %own = place.copy %shared of ["x"]
    %second = place.copy last %own of ["x"]
    %m = place.acquire readwrite "x" %second : !place.buffer<none> -> memref<?xi32>
    memref.store %x, %m[%i] : memref<?xi32>
    %of_unknown_size = place.copy %v of ["x"]
    %u = place.acquire readwrite "x" %of_unknown_size : !place.buffer<none> -> memref<?xi32>
    memref.store %x, %u[%i] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// A swap is an atomic operation too, and so is an update through a window.
// CHECK-LABEL: func.func @swapped(
// CHECK-NOT:     memref.alloca
// CHECK:         func.return
func.func @swapped(%n: index, %x: i32) {
  %c4 = arith.constant 4 : index
  par.for %n {
  ^bb0(%i: index):
    %s = place.alloc %c4 : !place.buffer<i32>
    %t = place.alloc %c4 : !place.buffer<i32>
    %ss = place.acquire readwrite %s : !place.buffer<i32> -> memref<?xi32>
    %ts = place.acquire readwrite %t : !place.buffer<i32> -> memref<?xi32>
    %found = simt.compare_swap %ss[%i], %x, %x : memref<?xi32>, i32, i32 -> i32
    %rest = place.window %ts[%i] : memref<?xi32> -> memref<?xi32>
    %old = par.update add %rest[%i], %x : memref<?xi32>, i32 -> i32
    par.yield
  }
  func.return
}
