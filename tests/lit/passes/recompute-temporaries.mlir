// RUN: gpu-opt %s -p recompute-temporaries --split-input-file | filecheck %s

// CHECK-LABEL: func.func @twice(
// CHECK-NOT:     %powers
// CHECK-COUNT-2: math.exp
// CHECK-NOT:     math.exp
func.func @twice(%xs: !fa.array<f32>, %n: index, %zero: f32) -> !fa.array<f32> {
  %ys = fa.generate %n -> !fa.array<f32> {
  ^bb0(%i: index):
    %powers = fa.generate %n -> !fa.array<f32> {
    ^bb0(%j: index):
      %x = fa.extract %xs[%j] : !fa.array<f32> -> f32
      %power = math.exp %x : f32
      fa.yield %power : f32
    }
    %own = fa.extract %powers[%i] : !fa.array<f32> -> f32
    %sum = fa.generate_reduce associative %n init(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %term = fa.extract %powers[%j] : !fa.array<f32> -> f32
      fa.yield %term : f32
    } combine {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fa.yield %lr : f32
    }
    %y = arith.divf %own, %sum : f32
    fa.yield %y : f32
  }
  func.return %ys : !fa.array<f32>
}

// -----

// The reduction reads some elements many times.
// CHECK-LABEL: func.func @repeatedly(
// CHECK:         %powers = fa.generate
func.func @repeatedly(%xs: !fa.array<f32>, %n: index, %zero: f32) -> !fa.array<f32> {
  %ys = fa.generate %n -> !fa.array<f32> {
  ^bb0(%i: index):
    %powers = fa.generate %n -> !fa.array<f32> {
    ^bb0(%j: index):
      %x = fa.extract %xs[%j] : !fa.array<f32> -> f32
      %power = math.exp %x : f32
      fa.yield %power : f32
    }
    %own = fa.extract %powers[%i] : !fa.array<f32> -> f32
    %sum = fa.generate_reduce associative %n init(%zero : f32) -> f32 {
    ^bb0(%j: index):
      %few = arith.divui %j, %n : index
      %term = fa.extract %powers[%few] : !fa.array<f32> -> f32
      fa.yield %term : f32
    } combine {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fa.yield %lr : f32
    }
    %y = arith.divf %own, %sum : f32
    fa.yield %y : f32
  }
  func.return %ys : !fa.array<f32>
}
