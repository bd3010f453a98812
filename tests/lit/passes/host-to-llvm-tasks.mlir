// RUN: gpu-opt %s -p host-to-llvm --split-input-file --verify-diagnostics | filecheck %s

// A queued task's slots start with its buffers. One that runs at once is a plain call.
// CHECK:       llvm.func internal @[[BODY:gpuopt_spawned_[0-9]+]](%{{\w+}}: !llvm.ptr, %{{\w+}}: i32, %{{\w+}}: !llvm.ptr)
// CHECK:       llvm.func internal @[[TASK:gpuopt_task_[0-9]+]](%[[CONTEXT:\w+]]: !llvm.ptr, %[[SLOTS:\w+]]: !llvm.ptr)
// CHECK:         %[[BUFFER:.*]] = llvm.load %[[SLOTS]] {{.*}}-> !llvm.ptr
// CHECK:         %[[X:.*]] = llvm.load {{.*}}-> i32
// CHECK-NEXT:    llvm.call @[[BODY]](%[[CONTEXT]], %[[X]], %[[BUFFER]])
// CHECK-LABEL: llvm.func internal @f_spawn(
// CHECK:         llvm.load {{.*}} atomic monotonic
// CHECK:         llvm.cond_br
// CHECK:         llvm.mlir.addressof @gpuopt_task_
// CHECK-NEXT:    llvm.call @gpuopt_spawn(
// CHECK:         llvm.call @gpuopt_spawned_
func.func private @spawn(%x: i32, %b: !place.buffer<none>) {
  par.spawn {
    %y = arith.addi %x, %x : i32
    place.retain %b : !place.buffer<none>
    par.yield
  }
  func.return
}

// -----

// A fault waits for the tasks before it leaves the frame.
// CHECK-LABEL: llvm.func internal @f_sync(
// CHECK:         llvm.call @gpuopt_fault(
// CHECK-NEXT:    llvm.br ^[[FAULTED:\w+]]
// CHECK:       ^[[FAULTED]]:
// CHECK-NEXT:    llvm.call @gpuopt_join_all(
// CHECK-NEXT:    llvm.return
// CHECK:         llvm.call @gpuopt_join(
func.func private @sync(%c: i1) {
  par.sync {
    check.that %c, "wrong"
    par.yield
  }
  func.return
}

// -----

// A take runs again until it has all its locks. Nothing here can free the buffer.
// CHECK-LABEL: llvm.func internal @f_atomic(
// CHECK:         %[[ONE:.*]] = llvm.mlir.constant(1 : i32)
// CHECK:         llvm.call @gpuopt_atomic_begin(
// CHECK:         llvm.call @gpuopt_take_begin(
// CHECK:         llvm.br ^[[ATTEMPT:\w+]]
// CHECK-NEXT:  ^[[ATTEMPT]]:
// CHECK-NEXT:    llvm.call @gpuopt_want({{.*}}, %[[ONE]])
// CHECK:         llvm.call @gpuopt_take_end(
// CHECK:         llvm.cond_br %{{\w+}}, ^[[ATTEMPT]],
// CHECK:         llvm.call @gpuopt_access_begin(
// CHECK-COUNT-2: llvm.call @gpuopt_atomic_end(
func.func private @atomic(%b: !place.buffer<none>, %at: index) {
  par.atomic {
    par.take {
      %held = par.want "n" %b[%at]
      par.yield
    }
    par.locked "n" %b[%at] { par.yield }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_freeing(
// CHECK:         %[[ZERO:.*]] = llvm.mlir.constant(0 : i32)
// CHECK:         llvm.call @gpuopt_want({{.*}}, %[[ZERO]])
func.func private @freeing(%b: !place.buffer<none>, %at: index) {
  par.atomic {
    par.take {
      %held = par.want "n" %b[%at]
      par.yield
    }
    place.release %b : !place.buffer<none>
    par.yield
  }
  func.return
}

// -----

func.func private @guarded() {
  check.guard {
    // expected-error @below {{'par.sync' cannot lie in a 'check.guard', which would not end it}}
    par.sync { par.yield }
    check.yield
  }
  func.return
}

// -----

// Only code that may have made tasks looks for some to wait for.
// CHECK-LABEL: llvm.func internal @gpuopt_spawned_
// CHECK-NOT:     gpuopt_await
// CHECK:         llvm.call @gpuopt_acquire_part(
// CHECK-LABEL: llvm.func internal @f_dependences(
// CHECK:         llvm.call @gpuopt_submit(
// CHECK:         llvm.call @gpuopt_await(
// CHECK:         llvm.call @gpuopt_acquire_part(
// CHECK:         llvm.call @gpuopt_await_earlier(
// CHECK-NEXT:    llvm.call @gpuopt_fault(
func.func private @dependences(%xs: !place.buffer<i1>, %i: index, %n: index, %x: i1) {
  par.task (readwrite %xs[%i, %n] : !place.buffer<i1>) {
    %m = place.acquire readwrite %xs[%i, %n] in host : !place.buffer<i1> -> memref<?xi1>
    memref.store %x, %m[%i] : memref<?xi1>
    par.yield
  }
  %m = place.acquire read %xs[%i, %n] in host : !place.buffer<i1> -> memref<?xi1>
  %y = memref.load %m[%i] : memref<?xi1>
  check.that %y, "it is false"
  func.return
}
