// RUN: gpu-opt %s -p fast-math --split-input-file | filecheck %s

// CHECK-LABEL: func.func @arithmetic(
// CHECK-NEXT:    arith.addf %x, %x fastmath<reassoc,nsz,arcp,afn>
// CHECK-NEXT:    arith.mulf %x, %x fastmath<reassoc,nnan,nsz,arcp,afn>
// CHECK-NEXT:    math.exp %x fastmath<reassoc,nsz,arcp,afn>
func.func @arithmetic(%x: f32) {
  %sum = arith.addf %x, %x : f32
  %product = arith.mulf %x, %x fastmath<nnan> : f32
  %power = math.exp %x : f32
  func.return
}

// -----

// CHECK-LABEL: func.func @comparison(
// CHECK-NEXT:    arith.cmpf olt, %x, %x : f32
func.func @comparison(%x: f32) {
  %less = arith.cmpf olt, %x, %x : f32
  func.return
}
