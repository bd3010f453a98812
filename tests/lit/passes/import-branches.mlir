// RUN: gpu-opt %s -p import-branches --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @loop(
// CHECK:         %[[END:.*]] = scf.while (%i = %zero)
// CHECK-NEXT:      %more = arith.cmpi
// CHECK-NEXT:      scf.condition(%more) %i
// CHECK:           %next = arith.addi
// CHECK-NEXT:      scf.yield %next
// CHECK:         return %[[END]]
func.func @loop(%zero: i32, %step: i32, %n: i32) -> i32 {
  cf.br ^head(%zero : i32)
^head(%i: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^body, ^exit
^body:
  %next = arith.addi %i, %step : i32
  cf.br ^head(%next : i32)
^exit:
  func.return %i : i32
}

// -----

// The paths meet again before the barrier, which stands under no condition.
// CHECK-LABEL: func.func @diamond(
// CHECK-NEXT:    %z = scf.if %c -> (i32) {
// CHECK-NEXT:      scf.yield %x
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %y
// CHECK-NEXT:    }
// CHECK-NEXT:    gpu.barrier
func.func @diamond(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^join(%x : i32), ^other
^other:
  cf.br ^join(%y : i32)
^join(%z: i32):
  gpu.barrier
  func.return %z : i32
}

// -----

func.func @not_dominated(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^define, ^use
^define:
  %y = arith.addi %x, %x : i32
  cf.br ^use
^use:
  // expected-error @below {{uses a value}}
  func.return %y : i32
}
