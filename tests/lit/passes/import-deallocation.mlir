// RUN: gpu-opt %s -p import-deallocation | filecheck %s

func.func private @dealloc_helper(memref<?xindex>, memref<?xindex>, memref<?xi1>, memref<?xi1>, memref<?xi1>)

// CHECK-LABEL: func.func @owns
// CHECK-NOT:     memref.store
// CHECK-NOT:     func.call
// CHECK:         memref.load %owns
func.func @owns(%m: memref<4xf32>, %n: index) -> i1 {
  %c0 = arith.constant 0 : index
  %one = memref.alloc() : memref<1xindex>
  %list = memref.cast %one : memref<1xindex> to memref<?xindex>
  %kept = memref.alloc(%n) : memref<?xindex>
  %conditions = memref.alloc(%n) : memref<?xi1>
  %frees = memref.alloc(%n) : memref<?xi1>
  %owns = memref.alloc(%n) : memref<?xi1>
  %address = memref.extract_aligned_pointer_as_index %m : memref<4xf32> -> index
  memref.store %address, %one[%c0] : memref<1xindex>
  memref.store %address, %kept[%c0] : memref<?xindex>
  func.call @dealloc_helper(%list, %kept, %conditions, %frees, %owns)
      : (memref<?xindex>, memref<?xindex>, memref<?xi1>, memref<?xi1>, memref<?xi1>) -> ()
  %answer = memref.load %owns[%c0] : memref<?xi1>
  func.return %answer : i1
}

// Lists that others can see may be more than MLIR's own bookkeeping.
// CHECK-LABEL: func.func @given
// CHECK:         func.call @dealloc_helper
func.func @given(%list: memref<?xindex>, %flags: memref<?xi1>) {
  func.call @dealloc_helper(%list, %list, %flags, %flags, %flags)
      : (memref<?xindex>, memref<?xindex>, memref<?xi1>, memref<?xi1>, memref<?xi1>) -> ()
  func.return
}
