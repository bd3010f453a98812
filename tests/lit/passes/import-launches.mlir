// RUN: gpu-opt %s -p import-launches --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @launch(
// CHECK:         check.that {{.*}} "a launch cannot have {0} blocks"
// CHECK:         par.groups(%n) of(%c64)
// CHECK:           %tile = memref.alloca() : memref<64xindex, 3
// CHECK-NEXT:      memref.store %bx, %tile[%tx]
// CHECK-NOT:     gpu.{{launch|terminator}}
func.func @launch(%n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile: memref<64xindex, 3>) {
    memref.store %bx, %tile[%tx] : memref<64xindex, 3>
    gpu.terminator
  }
  gpu.wait
  func.return
}

// -----

// CHECK-LABEL: func.func @run(
// CHECK:         par.groups(%n, %n) of(%c1, %c1)
// CHECK:           func.call @run_1(%n)
// CHECK:       func.func private @run_1(
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @run(%n: index) kernel {
      gpu.return
    }
  }
  func.func @run(%n: index) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@run blocks in (%n, %n, %c1) threads in (%c1, %c1, %c1) args(%n : index)
    func.return
  }
}
