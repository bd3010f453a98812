// RUN: gpu-opt %s -p import-scf,inline-memref-calls --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @caller(
// CHECK-NEXT:    func.call @set(%a, %n)
// CHECK:         par.for
// CHECK:           memref.store %i, %a[%i]
// CHECK-NEXT:      func.call @double(%i)
func.func @caller(%a: memref<?xindex>, %n: index) {
  func.call @set(%a, %n) : (memref<?xindex>, index) -> ()
  scf.forall (%i) in (%n) {
    func.call @set(%a, %i) : (memref<?xindex>, index) -> ()
    %twice = func.call @double(%i) : (index) -> index
  }
  func.return
}
func.func private @set(%a: memref<?xindex>, %i: index) {
  memref.store %i, %a[%i] : memref<?xindex>
  func.return
}
func.func private @double(%i: index) -> index {
  %twice = arith.addi %i, %i : index
  func.return %twice : index
}
