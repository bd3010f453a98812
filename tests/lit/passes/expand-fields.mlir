// RUN: gpu-opt %s -p expand-fields --split-input-file | filecheck %s

// CHECK-LABEL: func.func private @scalars(
// CHECK-NEXT:    %[[X:.*]] = place.acquire read "x" %v : !place.buffer<none> -> memref<?xf32>
// CHECK-NEXT:    %x = memref.load %[[X]][%i]
// CHECK-NEXT:    %[[Y:.*]] = place.acquire readwrite "y" %v : !place.buffer<none> -> memref<?xi1>
// CHECK-NEXT:    memref.store %flag, %[[Y]][%i]
// CHECK-NEXT:    func.return %x
func.func private @scalars(%v: !place.buffer<none>, %i: index, %flag: i1) -> f32 {
  %x = place.load "x" %v[%i] : f32
  place.store "y" %v[%i] = %flag : i1
  func.return %x : f32
}

// -----

// CHECK-LABEL: func.func private @updates(
// CHECK-NEXT:    %[[A:.*]] = place.acquire readwrite "n" %v
// CHECK-NEXT:    %old = par.update add %[[A]][%i], %x : memref<?xi32>
// CHECK-NEXT:    %[[K:.*]] = place.acquire read "n" %v
// CHECK-NEXT:    %now = par.update keep %[[K]][%i], %x : memref<?xi32>
// CHECK-NEXT:    par.update max %m[%i]
func.func private @updates(%v: !place.buffer<none>, %m: memref<?xi32>, %i: index, %x: i32) {
  %old = par.update add "n" %v[%i], %x : !place.buffer<none>, i32 -> i32
  %now = par.update keep "n" %v[%i], %x : !place.buffer<none>, i32 -> i32
  %most = par.update max %m[%i], %x : memref<?xi32>, i32 -> i32
  func.return
}

// -----

// CHECK-LABEL: func.func private @handles(
// CHECK-NEXT:    %next = place.load "next" %v[%i]
// CHECK-NEXT:    place.store "next" %next[%i] = %v
func.func private @handles(%v: !place.buffer<none>, %i: index) {
  %next = place.load "next" %v[%i] : !place.buffer<none>
  place.store "next" %next[%i] = %v : !place.buffer<none>
  func.return
}

// -----

// CHECK-LABEL: func.func private @speculative(
// CHECK:         place.count bytes %v
// CHECK:         %[[INSIDE:.*]] = arith.cmpi ult, %i
// CHECK-NEXT:    %x = scf.if %[[INSIDE]]
// CHECK-NEXT:      place.acquire read "x" %v
// CHECK:         } else {
// CHECK-NEXT:      arith.constant 0 : i16
// CHECK:         %next = scf.if
// CHECK-NEXT:      place.load "next" %v[%i]
// CHECK:         } else {
// CHECK-NEXT:      place.null
func.func private @speculative(%v: !place.buffer<none>, %i: index) {
  %x = place.load speculative "x" %v[%i] : i16
  %next = place.load speculative "next" %v[%i] : !place.buffer<none>
  func.return
}
