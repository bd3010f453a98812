// RUN: gpu-opt %s -p host-to-llvm --split-input-file --verify-diagnostics | filecheck %s

// Arguments and results lie in slots, and the function itself returns a status.
// CHECK-LABEL: llvm.func @gpuopt_f_double(
// CHECK-SAME:    %{{\w+}}: !llvm.ptr, %[[ARGUMENTS:\w+]]: !llvm.ptr, %[[RESULTS:\w+]]: !llvm.ptr) -> i32
// CHECK-SAME:    #fn.signature<\"double\", [\"x\"], (i32) -> i32
// CHECK:         %[[OK:.*]] = llvm.mlir.constant(0 : i32)
// CHECK:         %[[X:.*]] = llvm.load %[[ARGUMENTS]]
// CHECK-NEXT:    %[[Y:.*]] = llvm.add %[[X]], %[[X]]
// CHECK-NEXT:    llvm.store %[[Y]], %[[RESULTS]]
// CHECK-NEXT:    llvm.return %[[OK]]
func.func @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  func.return %y : i32
}

// -----

// CHECK-LABEL: llvmx.sites = {{.*}}loc("a.hywar":3:5), "{0} is negative"
// CHECK-NOT:     llvmx.recursive
// CHECK:         llvm.func internal @f_checked(%[[CONTEXT:\w+]]: !llvm.ptr, %{{\w+}}: !llvm.ptr, %[[OK:\w+]]: i1, %[[I:\w+]]: i64)
// CHECK:         %[[ONE:.*]] = llvm.mlir.constant(1 : i32)
// CHECK-NOT:     stacksave
// CHECK:         llvm.cond_br %[[OK]]
// CHECK:         llvm.call @gpuopt_fault(%[[CONTEXT]], %[[ONE]], %[[I]],
// CHECK-NEXT:    llvm.return %[[ONE]]
func.func private @checked(%ok: i1, %i: index) {
  check.that %ok, "{0} is negative"(%i) at loc("a.hywar":3:5)
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_quiet(
// CHECK-NOT:     gpuopt_fault
// CHECK:         llvm.return
func.func private @quiet(%ok: i1) {
  check.guard quiet {
    check.that %ok, "unheard"
    check.yield
  }
  func.return
}

// -----

// CHECK-LABEL: llvmx.recursive
// CHECK:         llvm.func internal @f_again(
// CHECK:         llvm.stacksave
// CHECK:         llvm.call @gpuopt_stack_exhausted(
// CHECK:         llvm.call @f_again(
func.func private @again() {
  func.call @again() : () -> ()
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_buffers(
// CHECK:         %[[BUFFER:.*]] = llvm.call @gpuopt_alloc(
// CHECK:         llvm.call @gpuopt_acquire(%{{\w+}}, %{{\w+}}, %[[BUFFER]],
// CHECK:         llvm.call @gpuopt_release(%{{\w+}}, %[[BUFFER]])
func.func private @buffers(%n: index) {
  %b = place.alloc %n : !place.buffer<i32>
  %m = place.acquire write %b in host : !place.buffer<i32> -> memref<?xi32>
  place.release %b : !place.buffer<i32>
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @gpuopt_chunk_
// CHECK:         llvm.call @gpuopt_ordered_begin(
// CHECK:         llvm.call @gpuopt_ordered_end(
// CHECK-LABEL: llvm.func internal @f_threads(
// CHECK:         %[[BODY:.*]] = llvm.mlir.addressof @gpuopt_chunk_
// CHECK:         llvm.call @gpuopt_parallel(%{{\w+}}, %{{\w+}}, %[[BODY]],
func.func private @threads(%n: index) {
  par.chunks %n {
  ^bb0(%chunk: index):
    par.ordered { par.yield }
    par.yield
  }
  func.return
}

// -----

// Chunks that only compute need no task of their own, unlike those that call.
// CHECK-LABEL: llvm.func internal @f_plain_chunks(
// CHECK:         llvm.call @gpuopt_plain_loop(
// CHECK:         llvm.call @gpuopt_parallel(
func.func private @plain_chunks(%n: index) {
  par.chunks %n {
  ^bb0(%chunk: index):
    par.yield
  }
  par.chunks %n {
  ^bb0(%chunk: index):
    func.call @plain_chunks(%chunk) : (index) -> ()
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: llvm.func @already_lowered()
// CHECK-NEXT:    llvm.return
llvm.func @already_lowered() {
  llvm.return
}

// -----

func.func private @f(%n: index) {
  // expected-error @below {{'par.for' cannot be lowered to LLVM for the host}}
  par.for %n { ^bb0(%i: index): par.yield }
  func.return
}

// -----

func.func private @f(%b: !place.buffer<i32>) {
  // expected-error @below {{this buffer has not been placed: run place first}}
  %m = place.acquire read %b : !place.buffer<i32> -> memref<?xi32>
  func.return
}

// -----

func.func private @f(%m: memref<2x2xi32>, %i: index) {
  // expected-error @below {{only a memref of one dimension can be lowered}}
  %x = memref.load %m[%i, %i] : memref<2x2xi32>
  func.return
}

// -----

// expected-error @below {{values of type !fa.array<i32> cannot be lowered to LLVM}}
func.func private @f(%xs: !fa.array<i32>) {
  func.return
}

// -----

// It would not fit a slot.
// expected-error @below {{values of type i128 cannot be lowered to LLVM}}
func.func private @f(%x: i128) {
  func.return
}

// -----

// A bare pointer would lose the stride.
// expected-error @below {{cannot be lowered to LLVM}}
func.func private @f(%m: memref<?xi32, strided<[2]>>) {
  func.return
}

// -----

// expected-error @below {{the function 'declared' has no body}}
func.func private @declared()

// -----

// Handles lie first in a box, where the runtime finds them.
// CHECK-LABEL: llvm.func internal @f_cell(
// CHECK-SAME:    %[[X:\w+]]: i32, %[[XS:\w+]]: !llvm.ptr)
// CHECK-DAG:     %[[SLOTS:.*]] = llvm.mlir.constant(2) : i64
// CHECK-DAG:     %[[ONE:.*]] = llvm.mlir.constant(1) : i64
// CHECK:         %[[BOX:.*]] = llvm.call @gpuopt_box(%{{\w+}}, %{{\w+}}, %[[SLOTS]], %[[ONE]])
// CHECK:         %[[FIRST:.*]] = llvm.getelementptr %[[BOX]]
// CHECK:         %[[SECOND:.*]] = llvm.getelementptr %[[FIRST]][%[[ONE]]]
// CHECK-NEXT:    llvm.store %[[X]], %[[SECOND]]
// CHECK-NEXT:    llvm.store %[[XS]], %[[FIRST]]
func.func private @cell(%x: i32, %xs: !place.buffer<i32>) {
  %v = rec.cell(%x, %xs : i32, !place.buffer<i32>)
  func.return
}

// -----

// CHECK-LABEL: llvm.mlir.global internal constant @gpuopt_table_0(dense<[-61, -87]>
// CHECK:       llvm.func @gpuopt_f_output(
// CHECK:         llvm.mlir.addressof @gpuopt_table_0
// CHECK:         %[[S:.*]] = llvm.call @gpuopt_constant(
// CHECK:         %[[OWN:.*]] = llvm.call @gpuopt_own(%{{\w+}}, %{{\w+}}, %[[S]],
// CHECK:         llvm.call @gpuopt_acquire(%{{\w+}}, %{{\w+}}, %[[OWN]],
// CHECK:         llvm.call @gpuopt_write(
func.func @output(%i: index, %n: index) {
  %s = place.constant "é"
  %own = place.own %s[%i, %n] : !place.buffer<i8> -> !place.buffer<i8>
  %m = place.acquire read %own in host : !place.buffer<i8> -> memref<?xi8>
  text.write %m[%i, %n] : memref<?xi8>
  func.return
}

// -----

// An entry point calls the runtime, except in its loops, where the call is the unlikely way.
// CHECK-LABEL: llvm.func @gpuopt_f_shortcuts(
// CHECK-NOT:     atomic
// CHECK:         llvm.call @gpuopt_acquire(
// CHECK:         llvm.load %{{.*}} atomic acquire
// CHECK:         llvm.expect
// CHECK:         llvm.load %{{.*}} -> !llvm.ptr
// CHECK:         llvm.call @gpuopt_acquire(
func.func @shortcuts(%n: index) {
  %xs = place.alloc %n : !place.buffer<i32>
  %once = place.acquire write %xs in host : !place.buffer<i32> -> memref<?xi32>
  scf.for %i = %n to %n step %n {
    %often = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
  }
  func.return
}

// -----

// With no device and no threads, only a last release calls the runtime.
// CHECK-LABEL: llvm.func internal @f_records(
// CHECK-NOT:     llvm.call @
// CHECK:         llvm.load {{.*}}llvmx.kind = "field next"
// CHECK-NOT:     llvm.call @
// CHECK:         llvm.store {{.*}}llvmx.kind = "field x"
// CHECK-NOT:     llvm.atomicrmw
// CHECK:         llvm.call @gpuopt_release(
func.func private @records(%v: !place.buffer<none>, %i: index) {
  %next = place.load "next" %v[%i] : !place.buffer<none>
  %count = place.count %next
  %freed = place.is_freed %next
  %m = place.acquire readwrite "x" %next in host : !place.buffer<none> -> memref<?xindex>
  memref.store %count, %m[%i] : memref<?xindex>
  place.retain %next : !place.buffer<none>
  place.release %v : !place.buffer<none>
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_updates(
// CHECK:         llvm.atomicrmw umax {{.*}} seq_cst
// CHECK:         llvm.cmpxchg {{.*}} seq_cst seq_cst
// CHECK-NOT:     llvm.call @
// CHECK:         llvm.load {{.*}}atomic seq_cst
// CHECK:         llvm.call @gpuopt_check_in(
func.func private @updates(%m: memref<?xi16>, %i: index, %x: i16) -> i16 {
  %a = par.update umax %m[%i], %x : memref<?xi16>, i16 -> i16
  %b = par.update mul %m[%i], %x : memref<?xi16>, i16 -> i16
  %c = par.update keep %m[%i], %x : memref<?xi16>, i16 -> i16
  func.return %c : i16
}

// -----

// CHECK:       llvm.func @[[STRLEN:gpuopt_c_strlen_\d+]](i64) -> i64 {{.*}}llvmx.c_function = ["strlen"]
// CHECK-LABEL: llvm.func internal @f_c_calls(
// CHECK-NOT:     llvm.call @gpuopt_before_c
// CHECK:         llvm.call @[[STRLEN]](
// CHECK:         llvm.call @gpuopt_before_c(
// CHECK:         llvm.call @gpuopt_c_printf_{{.*}}vararg
func.func private @c_calls(%s: index) {
  %n = ffi.call "strlen"(%s) : (index) -> index
  ffi.call "printf"(%s, %n) fixed 1 : (index, index) -> ()
  func.return
}

// -----

func.func private @not_expanded(%v: !place.buffer<none>, %i: index) {
  // expected-error @below {{this access has not been expanded: run expand-fields first}}
  %x = place.load "x" %v[%i] : i32
  func.return
}

// -----

// A loop that may never end asks in each turn whether the call is to stop.
// CHECK:       builtin.module attributes {{.*}}llvmx.stoppable
// CHECK-LABEL: llvm.func @gpuopt_f_halve(
// CHECK-SAME:    %[[CONTEXT:\w+]]: !llvm.ptr, %{{\w+}}: !llvm.ptr, %{{\w+}}: !llvm.ptr)
// CHECK:         llvm.ashr
// CHECK:         llvm.load %[[CONTEXT]] {{.*}}llvmx.volatile
// CHECK:         llvm.call @gpuopt_check_in(
// CHECK:         llvm.call @gpuopt_join_all(
// CHECK-NEXT:    llvm.return
func.func @halve(%start: i64) -> i64 {
  %one = arith.constant 1 : i64
  %end = scf.while (%x = %start) : (i64) -> i64 {
    %more = arith.cmpi ne, %x, %one : i64
    scf.condition(%more) %x : i64
  } do {
  ^bb0(%y: i64):
    %half = arith.shrsi %y, %one : i64
    scf.yield %half : i64
  }
  func.return %end : i64
}

// -----

// One that walks an array ends soon, and does not.
// CHECK-NOT:   llvmx.stoppable
// CHECK-LABEL: llvm.func @gpuopt_f_fill(
// CHECK-NOT:     llvmx.volatile
func.func @fill(%n: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %xs = memref.alloca() : memref<1000xindex>
  scf.for %i = %zero to %n step %one {
    memref.store %i, %xs[%i] : memref<1000xindex>
  }
  %first = memref.load %xs[%zero] : memref<1000xindex>
  func.return %first : index
}
