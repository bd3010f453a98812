// RUN: gpu-opt %s -p import-globals --split-input-file --verify-diagnostics | filecheck %s

// CHECK-NOT:   memref.global
// CHECK-LABEL: func.func @entry()
// CHECK:         %g = memref.alloc()
// CHECK:         place.table array<i32: 1, 2>
// CHECK:         func.call @entry_1(%g)
// CHECK:       func.func private @inner(%g: memref<2xi32>)
// CHECK-NEXT:    return %g
// CHECK:       func.func private @entry_1(%g: memref<2xi32>)
// CHECK-NEXT:    func.call @inner(%g)
memref.global "private" @g : memref<2xi32> = dense<[1, 2]>
memref.global "private" @unused : memref<2xi32>
func.func @entry() {
  %m = func.call @inner() : () -> memref<2xi32>
  func.return
}
func.func private @inner() -> memref<2xi32> {
  %m = memref.get_global @g : memref<2xi32>
  func.return %m : memref<2xi32>
}

// -----

// expected-error @below {{the global 'g' is external, and has no value}}
memref.global "private" @g : memref<2xi32>
func.func @entry() {
  %m = memref.get_global @g : memref<2xi32>
  func.return
}
