// RUN: gpu-opt %s -p par-to-kernels,spread-private-arrays --split-input-file | filecheck %s

// CHECK-LABEL: func.func @unknown_index(
// CHECK:         %[[TABLE:.*]] = memref.alloca() : memref<1024xindex, 3 : i32>
// CHECK-NEXT:    %[[COLUMN:.*]] = gpu.thread_id
// CHECK:         %[[ROW:.*]] = arith.muli %k,
// CHECK-NEXT:    %[[AT:.*]] = arith.addi %[[ROW]], %[[COLUMN]]
// CHECK-NEXT:    memref.store %{{.*}}, %[[TABLE]][%[[AT]]]
func.func @unknown_index(%out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  par.for %n on device {
  ^bb0(%i: index):
    %own = memref.alloca() : memref<4xindex>
    scf.for %k = %c0 to %c4 step %c1 {
      memref.store %i, %own[%k] : memref<4xindex>
    }
    %x = memref.load %own[%i] : memref<4xindex>
    memref.store %x, %out[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @known_indices(
// CHECK:         %own = memref.alloca() : memref<4xindex>
// CHECK:         memref.store %{{.*}}, %own[%k]
// CHECK-NEXT:    llvmx.unroll
func.func @known_indices(%out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  par.for %n on device {
  ^bb0(%i: index):
    %own = memref.alloca() : memref<4xindex>
    scf.for %k = %c0 to %c4 step %c1 {
      memref.store %i, %own[%k] : memref<4xindex>
    }
    %x = memref.load %own[%c1] : memref<4xindex>
    memref.store %x, %out[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @too_large(
// CHECK-NOT:     3 : i32>
// CHECK:         %own = memref.alloca() : memref<25xindex>
func.func @too_large(%out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  par.for %n on device {
  ^bb0(%i: index):
    %own = memref.alloca() : memref<25xindex>
    scf.for %k = %c0 to %c4 step %c1 {
      memref.store %i, %own[%k] : memref<25xindex>
    }
    %x = memref.load %own[%i] : memref<25xindex>
    memref.store %x, %out[%i] : memref<?xindex>
    par.yield
  }
  func.return
}
