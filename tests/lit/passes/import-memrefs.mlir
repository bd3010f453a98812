// RUN: gpu-opt %s -p import-scf,import-memrefs --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @column(%a: !place.buffer<f32>, %a_1: index, %a_2: index, %b: !place.buffer<f32>
// CHECK-SAME:    (!fa.array<!fa.array<f32>>, !fn.written<!fa.array<f32>>, index) -> ()
// CHECK:         "argument 'a' has size {0} in dimension 1, but must have {1}"
// CHECK:       func.func private @column_1(
// CHECK:         %[[A:.*]] = place.acquire read %a
// CHECK-NEXT:    %[[B:.*]] = place.acquire readwrite %b
// CHECK-NEXT:    par.for {{.*}} {check.foresee}
// CHECK:           check.that {{.*}} "index {0} is out of range for length {1}"(%i,
// CHECK:           check.that {{.*}} "index {0} is out of range for length {1}"(%j,
// CHECK:           %x = memref.load %[[A]][{{.*}}] : memref<?xf32>
// CHECK:           memref.store %x, %[[B]]
func.func @column(%a: memref<?x8xf32>, %b: memref<4xf32>, %j: index) {
  scf.forall (%i) in (4) {
    %x = memref.load %a[%i, %j] : memref<?x8xf32>
    memref.store %x, %b[%i] : memref<4xf32>
  }
  func.return
}

// -----

func.func @address(%m: memref<4xf32>) -> index {
  %p = memref.extract_aligned_pointer_as_index %m : memref<4xf32> -> index
  // expected-error @below {{an address can only be tested for equality with another}}
  func.return %p : index
}

// -----

// expected-error @below {{an entry point cannot take or return a memref<*xf32>}}
func.func @unranked(%m: memref<*xf32>) {
  func.return
}
