// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  // expected-error @below {{unknown conversion}}
  %r = llvmx.cast "sitofp" %x : i32 to f32
  func.return
}

// -----

func.func @f(%v: vector<4xf32>, %i: i32) {
  // expected-error @below {{the result must be (f32), not (i32)}}
  %r = llvmx.extractelement %v[%i] : (vector<4xf32>, i32) -> i32
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i32) {
  // expected-error @below {{the result must be (i32), not (i64)}}
  %r = llvmx.atomic_rmw "add" %p, %x : (!llvm.ptr, i32) -> i64
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %x: f32) {
  // expected-error @below {{there is no atomic 'add' of f32}}
  %r = llvmx.atomic_rmw "add" %p, %x : (!llvm.ptr, f32) -> f32
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i32) {
  // expected-error @below {{the operand and the result must be (i32, !llvm.struct<(i32, i1)>), not (i32, i32)}}
  %r = llvmx.cmpxchg %p, %x, %x : (!llvm.ptr, i32, i32) -> i32
  func.return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{unknown predicate}}
  %m = llvmx.fcmp "less" %v, %v : (vector<4xf32>, vector<4xf32>) -> vector<4xi1>
  func.return
}

// -----

func.func @f(%m: vector<2xi1>, %v: vector<4xf32>) {
  // expected-error @below {{the operands must be (vector<4xi1>, vector<4xf32>, vector<4xf32>)}}
  %s = llvmx.select %m, %v, %v : (vector<2xi1>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %at: vector<4xi64>) {
  // expected-error @below {{the result must be (vector<4x!llvm.ptr>), not (vector<4xi64>)}}
  %a = llvmx.addresses %p[%at] of f32 : (!llvm.ptr, vector<4xi64>) -> vector<4xi64>
  func.return
}
