// RUN: ROUNDTRIP

func.func @values(%x: i32, %p: !llvm.ptr, %v: vector<4xf32>) {
  %float = llvmx.cast "uitofp" %x : i32 to f32
  %global = llvmx.cast "addrspacecast" %p : !llvm.ptr to !llvm.ptr<1>
  %lane = llvmx.extractelement %v[%x] : (vector<4xf32>, i32) -> f32
  func.return
}
// CHECK-LABEL: func.func @values(%x: i32, %p: !llvm.ptr, %v: vector<4xf32>) {
// CHECK-NEXT:    %float = llvmx.cast "uitofp" %x : i32 to f32
// CHECK-NEXT:    %global = llvmx.cast "addrspacecast" %p : !llvm.ptr to !llvm.ptr<1>
// CHECK-NEXT:    %lane = llvmx.extractelement %v[%x] : (vector<4xf32>, i32) -> f32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @atomics(%p: !llvm.ptr, %x: i32, %y: i32) {
  %old = llvmx.atomic_rmw "add" %p, %x : (!llvm.ptr, i32) -> i32
  %swap = llvmx.cmpxchg ordered %p, %x, %y : (!llvm.ptr, i32, i32) -> !llvm.struct<(i32, i1)>
  func.return
}
// CHECK-LABEL: func.func @atomics(%p: !llvm.ptr, %x: i32, %y: i32) {
// CHECK-NEXT:    %old = llvmx.atomic_rmw "add" %p, %x : (!llvm.ptr, i32) -> i32
// CHECK-NEXT:    %swap = llvmx.cmpxchg ordered %p, %x, %y : (!llvm.ptr, i32, i32) -> !llvm.struct<(i32, i1)>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @lanes(%p: !llvm.ptr, %v: vector<4xf32>, %at: vector<4xi64>) {
  %m = llvmx.fcmp "olt" %v, %v : (vector<4xf32>, vector<4xf32>) -> vector<4xi1>
  %s = llvmx.select %m, %v, %v : (vector<4xi1>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %a = llvmx.addresses %p[%at] of f32 : (!llvm.ptr, vector<4xi64>) -> vector<4x!llvm.ptr>
  func.return
}
// CHECK-LABEL: func.func @lanes(%p: !llvm.ptr, %v: vector<4xf32>, %at: vector<4xi64>) {
// CHECK-NEXT:    %m = llvmx.fcmp "olt" %v, %v : (vector<4xf32>, vector<4xf32>) -> vector<4xi1>
// CHECK-NEXT:    %s = llvmx.select %m, %v, %v : (vector<4xi1>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
// CHECK-NEXT:    %a = llvmx.addresses %p[%at] of f32 : (!llvm.ptr, vector<4xi64>) -> vector<4x!llvm.ptr>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @fence() {
  llvmx.fence
  func.return
}
// CHECK-LABEL: func.func @fence() {
// CHECK-NEXT:    llvmx.fence
