// RUN: ROUNDTRIP

func.func private @mode() -> () attributes {mode = #simt<shuffle lane>}
// CHECK-LABEL: func.func private @mode() -> () attributes {mode = #simt<shuffle lane>}

func.func @warps(%x: f64, %by: i32, %vote: i1) {
  %below = simt.shuffle up %x, %by : f64 -> f64
  %above = simt.shuffle down %x, %by : f64 -> f64
  %chosen = simt.shuffle lane %vote, %by : i1 -> i1
  %mask = simt.ballot %vote
  simt.sync_warp
  simt.await_previous %vote
  func.return
}
// CHECK-LABEL: func.func @warps(%x: f64, %by: i32, %vote: i1) {
// CHECK-NEXT:    %below = simt.shuffle up %x, %by : f64 -> f64
// CHECK-NEXT:    %above = simt.shuffle down %x, %by : f64 -> f64
// CHECK-NEXT:    %chosen = simt.shuffle lane %vote, %by : i1 -> i1
// CHECK-NEXT:    %mask = simt.ballot %vote
// CHECK-NEXT:    simt.sync_warp
// CHECK-NEXT:    simt.await_previous %vote
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @device(%m: memref<?xi32>, %i: index) {
  %x = simt.load %m[%i] : memref<?xi32> -> i32
  simt.fence
  simt.store %x, %m[%i] : i32, memref<?xi32>
  %old = simt.compare_swap %m[%i], %x, %x : memref<?xi32>, i32, i32 -> i32
  %units = simt.compute_units
  func.return
}
// CHECK-LABEL: func.func @device(%m: memref<?xi32>, %i: index) {
// CHECK-NEXT:    %x = simt.load %m[%i] : memref<?xi32> -> i32
// CHECK-NEXT:    simt.fence
// CHECK-NEXT:    simt.store %x, %m[%i] : i32, memref<?xi32>
// CHECK-NEXT:    %old = simt.compare_swap %m[%i], %x, %x : memref<?xi32>, i32, i32 -> i32
// CHECK-NEXT:    %units = simt.compute_units
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (index) -> (), kernel}> ({
  ^bb0(%offset: index):
    %t = simt.shared %offset : memref<?xf32, 3 : i32>
    "gpu.return"() : () -> ()
  }) {sym_name = "dynamic"} : () -> ()
}) : () -> ()
// CHECK: %t = simt.shared %offset : memref<?xf32, 3 : i32>

func.func @teams(%rows: index, %size: index) {
  par.for %rows {
  ^bb0(%row: index):
    simt.team %size
    par.yield
  }
  func.return
}
// CHECK-LABEL: func.func @teams(%rows: index, %size: index) {
// CHECK:           simt.team %size
