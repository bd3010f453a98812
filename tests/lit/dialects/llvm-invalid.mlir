// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%p: !llvm.ptr, %x: f32) {
  // expected-error @below {{there is no atomic 'add' of f32}}
  %r = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, f32
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i32) {
  // expected-error @below {{its ordering must be at least 'monotonic'}}
  %r = llvm.atomicrmw add %p, %x unordered : !llvm.ptr, i32
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i32) {
  // expected-error @below {{the result must be (!llvm.struct<(i32, i1)>), not (i32)}}
  %r = "llvm.cmpxchg"(%p, %x, %x) <{success_ordering = 2, failure_ordering = 2}> : (!llvm.ptr, i32, i32) -> i32
  func.return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{unknown predicate}}
  %m = llvm.fcmp "less" %v, %v : vector<4xf32>
  func.return
}

// -----

func.func @f(%m: vector<2xi1>, %v: vector<4xf32>) {
  // expected-error @below {{the condition must be (vector<4xi1>), not (vector<2xi1>)}}
  %s = llvm.select %m, %v, %v : vector<2xi1>, vector<4xf32>
  func.return
}

// -----

func.func @f(%p: !llvm.ptr, %at: vector<4xi64>) {
  // expected-error @below {{the result must be (vector<4x!llvm.ptr>), not (vector<4xi64>)}}
  %a = llvm.getelementptr %p[%at] : (!llvm.ptr, vector<4xi64>) -> vector<4xi64>, f32
  func.return
}
