// RUN: ROUNDTRIP

func.func @floats(%x: f32, %y: f64, %n: i32) {
  %0 = mathx.erfc %x : f32
  %1 = mathx.tgamma %x : f32
  %2 = mathx.lgamma %x : f32
  %3 = mathx.logb %x : f32
  %4 = mathx.exp10 %x : f32
  %5 = mathx.sinpi %x : f32
  %6 = mathx.cospi %x : f32
  %7 = mathx.hypot %y, %y : f64
  %8 = mathx.fmod %y, %y : f64
  %9 = mathx.remainder %y, %y : f64
  %10 = mathx.nextafter %y, %y : f64
  %11 = mathx.ldexp %y, %n : f64
  func.return
}
// CHECK-LABEL: func.func @floats(%x: f32, %y: f64, %n: i32) {
// CHECK-NEXT:    %0 = mathx.erfc %x : f32
// CHECK-NEXT:    %1 = mathx.tgamma %x : f32
// CHECK-NEXT:    %2 = mathx.lgamma %x : f32
// CHECK-NEXT:    %3 = mathx.logb %x : f32
// CHECK-NEXT:    %4 = mathx.exp10 %x : f32
// CHECK-NEXT:    %5 = mathx.sinpi %x : f32
// CHECK-NEXT:    %6 = mathx.cospi %x : f32
// CHECK-NEXT:    %7 = mathx.hypot %y, %y : f64
// CHECK-NEXT:    %8 = mathx.fmod %y, %y : f64
// CHECK-NEXT:    %9 = mathx.remainder %y, %y : f64
// CHECK-NEXT:    %10 = mathx.nextafter %y, %y : f64
// CHECK-NEXT:    %11 = mathx.ldexp %y, %n : f64
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @integers(%x: i64, %y: i8) {
  %0 = mathx.mulhisi %x, %x : i64
  %1 = mathx.mulhiui %y, %y : i8
  func.return
}
// CHECK-LABEL: func.func @integers(%x: i64, %y: i8) {
// CHECK-NEXT:    %0 = mathx.mulhisi %x, %x : i64
// CHECK-NEXT:    %1 = mathx.mulhiui %y, %y : i8
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
