// RUN: gpu-opt %s -p "host-to-llvm{masks=true}" --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: llvm.func internal @f_accesses(
// CHECK:         "llvm.masked.load"({{.*}}) -> vector<16xi64>
// CHECK:         llvm.load {{.*}} -> f32
// CHECK:         llvm.getelementptr {{.*}} -> !llvm.vec<16 x !llvm.ptr>
// CHECK:         "llvm.masked.gather"({{.*}}) -> vector<16xf32>
// CHECK:         llvm.fmul {{.*}} : vector<16xf32>
// CHECK:         "llvm.masked.store"
func.func private @accesses(%at: memref<?xindex>, %xs: memref<?xf32>, %ys: index, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %j = memref.load %at[%i] : memref<?xindex>
    %uniform = memref.load %xs[%n] : memref<?xf32>
    %x = memref.load %xs[%j] : memref<?xf32>
    %y = arith.mulf %x, %uniform : f32
    %before = arith.subi %i, %c1 : index
    ffi.store %ys[%before] = %y : f32
  } {llvmx.lanes = 16}
  func.return
}

// -----

// A lane that is off divides by 1.
// CHECK-LABEL: llvm.func internal @f_division(
// CHECK:         "llvm.vector.reduce.or"
// CHECK:         llvm.call @gpuopt_fault
// CHECK:         %[[SAFE:.*]] = llvm.select {{.*}} : vector<{{.*}}xi1>
// CHECK-NEXT:    llvm.udiv %{{.*}}, %[[SAFE]]
func.func private @division(%xs: memref<?xi64>, %n: index, %zero: i64) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %x = memref.load %xs[%i] : memref<?xi64>
    %ok = arith.cmpi ne, %x, %zero : i64
    check.that %ok, "division by zero at {0}"(%i)
    %y = arith.divui %zero, %x : i64
  } {llvmx.lanes = 16}
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_narrow_division(
// CHECK-NOT:     llvm.udiv
// CHECK:         llvm.fdiv {{.*}} : vector<16xf64>
func.func private @narrow_division(%xs: memref<?xi32>, %n: index, %zero: i32) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %x = memref.load %xs[%i] : memref<?xi32>
    %ok = arith.cmpi ne, %x, %zero : i32
    check.that %ok, "division by zero at {0}"(%i)
    %y = arith.divui %zero, %x : i32
  } {llvmx.lanes = 16}
  func.return
}

// -----

// CHECK-LABEL: llvm.func internal @f_independent(
// CHECK:         llvm.load {{.*}}llvmx.independent
// CHECK:         llvm.store {{.*}}llvmx.independent
// CHECK:         llvm.br {{.*}}llvmx.independent
func.func private @independent(%xs: memref<?xi32>, %ys: index, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %x = memref.load %xs[%i] : memref<?xi32>
    ffi.store %ys[%i] = %x : i32
  } {llvmx.independent}
  func.return
}

// -----

// All iterations use the same slot of the stack.
// CHECK-LABEL: llvm.func internal @f_scratch(
// CHECK-NOT:     llvmx.independent
func.func private @scratch(%n: index, %x: i32) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %own = memref.alloca() : memref<2xi32>
    memref.store %x, %own[%c1] : memref<2xi32>
  } {llvmx.independent}
  func.return
}

// -----

func.func private @odd_width(%n: index) {
  %c1 = arith.constant 1 : index
  // expected-error @below {{a loop in lockstep counts by one, carries nothing and has 2 to 64 lanes}}
  scf.for %i = %c1 to %n step %c1 {
  } {llvmx.lanes = 3}
  func.return
}

// -----

func.func private @calls(%n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    // expected-error @below {{'func.call' cannot run in lockstep}}
    func.call @calls(%i) : (index) -> ()
  } {llvmx.lanes = 16}
  func.return
}
