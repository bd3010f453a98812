// RUN: ROUNDTRIP

// CHECK-LABEL: func.func @twice(%x: i32) -> i32 {
// CHECK-NEXT:    %sum = arith.addi %x, %x : i32
func.func @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  func.return %sum : i32
}

// -----

// CHECK-LABEL: func.func private @declared(f64)
func.func private @declared(f64)
