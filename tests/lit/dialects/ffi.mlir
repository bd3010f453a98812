// RUN: ROUNDTRIP

func.func @calls(%i: index, %x: f64) {
  %root = ffi.call "cbrt"(%x) : (f64) -> f64
  %format = ffi.string "%g"
  ffi.call "printf"(%format, %root) fixed 1 : (index, f64) -> ()
  %byte = ffi.load %format[%i] : i8
  ffi.store %i[%i] = %byte : i8
  func.return
}
// CHECK-LABEL: func.func @calls(%i: index, %x: f64) {
// CHECK-NEXT:    %root = ffi.call "cbrt"(%x) : (f64) -> f64
// CHECK-NEXT:    %format = ffi.string "%g"
// CHECK-NEXT:    ffi.call "printf"(%format, %root) fixed 1 : (index, f64) -> ()
// CHECK-NEXT:    %byte = ffi.load %format[%i] : i8
// CHECK-NEXT:    ffi.store %i[%i] = %byte : i8
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @library(%x: f64, %power: memref<?xi32>) {
  %fraction = ffi.call "frexp"(%x, %power) from "libm.so.6" : (f64, memref<?xi32>) -> f64
  func.return
}
// CHECK-LABEL: func.func @library(%x: f64, %power: memref<?xi32>) {
// CHECK-NEXT:    %fraction = ffi.call "frexp"(%x, %power) from "libm.so.6" : (f64, memref<?xi32>) -> f64
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
