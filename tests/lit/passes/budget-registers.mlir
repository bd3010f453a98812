// RUN: gpu-opt %s -p par-to-kernels,budget-registers --split-input-file | filecheck %s
// RUN: gpu-opt %s -p par-to-kernels,budget-registers,gpu-to-nvvm -t ptx --split-input-file \
// RUN:   | filecheck %s --check-prefix=PTX

// PTX:           .minnctapersm 4
// PTX:           .minnctapersm 3
// PTX-NOT:       .minnctapersm

// CHECK-LABEL: func.func @holds_little(
// CHECK:         llvmx.resident = 4
func.func @holds_little(%out: memref<?xi32>, %n: index) {
  par.for %n on device {
  ^bb0(%i: index):
    %held = memref.alloca() : memref<16xi32>
    scf.for %k = %i to %n step %n {
      %x = memref.load %held[%k] : memref<16xi32>
      memref.store %x, %out[%k] : memref<?xi32>
    } {gpu.batched}
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @holds_more(
// CHECK:         llvmx.resident = 3
func.func @holds_more(%out: memref<?xi32>, %n: index) {
  par.for %n on device {
  ^bb0(%i: index):
    %held = memref.alloca() : memref<48xi32>
    scf.for %k = %i to %n step %n {
      %x = memref.load %held[%k] : memref<48xi32>
      memref.store %x, %out[%k] : memref<?xi32>
    } {gpu.batched}
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @holds_too_much(
// CHECK-NOT:     llvmx.resident
func.func @holds_too_much(%out: memref<?xi32>, %n: index) {
  par.for %n on device {
  ^bb0(%i: index):
    %held = memref.alloca() : memref<64xi32>
    scf.for %k = %i to %n step %n {
      %x = memref.load %held[%k] : memref<64xi32>
      memref.store %x, %out[%k] : memref<?xi32>
    } {gpu.batched}
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @not_batched(
// CHECK-NOT:     llvmx.resident
func.func @not_batched(%out: memref<?xi32>, %n: index) {
  par.for %n on device {
  ^bb0(%i: index):
    %held = memref.alloca() : memref<16xi32>
    scf.for %k = %i to %n step %n {
      %x = memref.load %held[%k] : memref<16xi32>
      memref.store %x, %out[%k] : memref<?xi32>
    }
    par.yield
  }
  func.return
}
