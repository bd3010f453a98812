// RUN: ROUNDTRIP

func.func @values(%x: i32, %p: !llvm.ptr, %v: vector<4xf32>) {
  %float = llvm.uitofp %x : i32 to f32
  %global = llvm.addrspacecast %p : !llvm.ptr to !llvm.ptr<1>
  %lane = llvm.extractelement %v[%x : i32] : vector<4xf32>
  func.return
}
// CHECK-LABEL: func.func @values
// CHECK-NEXT:    %float = llvm.uitofp %x : i32 to f32
// CHECK-NEXT:    %global = llvm.addrspacecast %p : !llvm.ptr to !llvm.ptr<1>
// CHECK-NEXT:    %lane = llvm.extractelement %v[%x : i32] : vector<4xf32>

func.func @atomics(%p: !llvm.ptr, %x: i32, %y: f32) {
  %old = llvm.atomicrmw _xor %p, %x monotonic : !llvm.ptr, i32
  %least = llvm.atomicrmw fmin %p, %y seq_cst {llvmx.keeps_nan} : !llvm.ptr, f32
  %swap = llvm.cmpxchg %p, %x, %old seq_cst acquire : !llvm.ptr, i32
  llvm.store %x, %p atomic release {alignment = 4 : i64} : i32, !llvm.ptr
  llvm.fence seq_cst
  func.return
}
// CHECK-LABEL: func.func @atomics
// CHECK-NEXT:    %old = llvm.atomicrmw _xor %p, %x monotonic : !llvm.ptr, i32
// CHECK-NEXT:    %least = llvm.atomicrmw fmin %p, %y seq_cst {llvmx.keeps_nan} : !llvm.ptr, f32
// CHECK-NEXT:    %swap = llvm.cmpxchg %p, %x, %old seq_cst acquire : !llvm.ptr, i32
// CHECK-NEXT:    llvm.store %x, %p atomic release {alignment = 4 : i64} : i32, !llvm.ptr
// CHECK-NEXT:    llvm.fence seq_cst

func.func @lanes(%p: !llvm.ptr, %v: vector<4xf32>, %at: vector<4xi64>) {
  %m = llvm.fcmp "olt" %v, %v : vector<4xf32>
  %s = llvm.select %m, %v, %v : vector<4xi1>, vector<4xf32>
  %a = llvm.getelementptr %p[%at] : (!llvm.ptr, vector<4xi64>) -> !llvm.vec<4 x !llvm.ptr>, f32
  func.return
}
// CHECK-LABEL: func.func @lanes
// CHECK-NEXT:    %m = llvm.fcmp "olt" %v, %v : vector<4xf32>
// CHECK-NEXT:    %s = llvm.select %m, %v, %v : vector<4xi1>, vector<4xf32>
// CHECK-NEXT:    %a = llvm.getelementptr %p[%at] : (!llvm.ptr, vector<4xi64>) -> !llvm.vec<4 x !llvm.ptr>, f32
