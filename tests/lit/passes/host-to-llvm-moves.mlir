// RUN: gpu-opt %s -p 'host-to-llvm{masks=false}' | filecheck %s

// Two fields are one load and one store. Part of a batch is stored in a loop over its lanes.
// CHECK-LABEL: llvm.func internal @f_pairs(
// CHECK:         llvm.load {{.*}} -> vector<32xi8>
// CHECK-NOT:     llvm.load
// CHECK:         llvm.store {{.*}} : vector<32xi8>
// CHECK:         "llvm.vector.reduce.and"
// CHECK:         "llvm.cttz"
// CHECK-NOT:     llvm.masked
func.func private @pairs(%xs: memref<?xi8>, %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c1 to %n step %c1 {
    %even = arith.muli %i, %c2 : index
    %odd = arith.addi %even, %c1 : index
    %x = memref.load %xs[%even] : memref<?xi8>
    %y = memref.load %xs[%odd] : memref<?xi8>
    memref.store %y, %xs[%even] : memref<?xi8>
    memref.store %x, %xs[%odd] : memref<?xi8>
  } {llvmx.lanes = 16}
  func.return
}

// The second load must see the store.
// CHECK-LABEL: llvm.func internal @f_apart(
// CHECK:         llvm.load {{.*}} -> vector<31xi32>
// CHECK:         llvm.store {{.*}} : vector<1xi32>
// CHECK:         llvm.load {{.*}} -> vector<31xi32>
func.func private @apart(%xs: memref<?xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c17 = arith.constant 17 : index
  scf.for %i = %c1 to %c17 step %c1 {
    %even = arith.muli %i, %c2 : index
    %odd = arith.addi %even, %c1 : index
    %x = memref.load %xs[%even] : memref<?xi32>
    memref.store %x, %xs[%odd] : memref<?xi32>
    %y = memref.load %xs[%odd] : memref<?xi32>
  } {llvmx.lanes = 16}
  func.return
}
