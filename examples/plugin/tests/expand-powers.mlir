// RUN: gpu-opt %s -p expand-powers --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @small(
// CHECK:         %[[SQUARE:.*]] = arith.mulf %x, %x
// CHECK-NEXT:    %[[STEP:.*]] = arith.mulf %y, %y
// CHECK-NEXT:    %[[CUBE:.*]] = arith.mulf %[[STEP]], %y
// CHECK-NEXT:    func.return %[[SQUARE]], %[[CUBE]]
func.func @small(%x: f32, %y: f64) -> (f32, f64) {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f64
  %square = math.powf %x, %two : f32  // expected-remark {{multiplied out}}
  %cube = math.powf %y, %three : f64  // expected-remark {{multiplied out}}
  func.return %square, %cube : f32, f64
}

// CHECK-LABEL: func.func @fractional_or_unknown(
// CHECK:         math.powf %x, %fraction
// CHECK-NEXT:    math.powf %x, %y
func.func @fractional_or_unknown(%x: f32, %y: f32) -> (f32, f32) {
  %fraction = arith.constant 2.5 : f32
  %a = math.powf %x, %fraction : f32
  %b = math.powf %x, %y : f32
  func.return %a, %b : f32, f32
}
