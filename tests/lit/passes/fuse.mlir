// RUN: gpu-opt %s -p fuse --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: func.func @filter_map_sum(
// CHECK-NOT:     fa.generate %
// CHECK:         fa.generate_reduce associative commutative
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK-NEXT:    %[[X:.*]] = fa.extract %xs[%[[I]]]
// CHECK-NEXT:    %[[KEEP:.*]] = arith.cmpi sgt, %[[X]], %k
// CHECK-NEXT:    %[[Y:.*]] = arith.muli %[[X]], %[[X]]
// CHECK-NEXT:    fa.yield_if %[[KEEP]], %[[Y]]
// CHECK-NOT:     fa.generate
func.func @filter_map_sum(%xs: !fa.array<i32>, %k: i32) -> i32 {
  // expected-remark @below {{fused with the operation at}}
  %ys = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %keep = arith.cmpi sgt, %x, %k : i32
    fa.yield %keep : i1
  }
  // expected-remark @below {{fused with the operation at}}
  %zs = fa.map %ys : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fa.yield %y : i32
  }
  %r = fa.reduce associative commutative %zs init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// The array has to exist anyway.
// CHECK-LABEL: func.func @also_returned(
// CHECK:         %[[YS:.*]] = fa.generate %
// CHECK:         fa.generate_reduce
// CHECK:         fa.extract %[[YS]]
func.func @also_returned(%xs: !fa.array<i32>, %k: i32) -> (!fa.array<i32>, i32) {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fa.yield %y : i32
  }
  %r = fa.reduce associative commutative %ys init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %ys, %r : !fa.array<i32>, i32
}

// -----

// The division must not see the elements that the filter drops.
// CHECK-LABEL: func.func @guarded_by_a_filter(
// CHECK:         %[[KEEP:.*]] = arith.cmpi sgt
// CHECK-NEXT:    scf.if %[[KEEP]]
// CHECK-NEXT:    arith.divsi
func.func @guarded_by_a_filter(%xs: !fa.array<i32>, %k: i32) -> !fa.array<i32> {
  // expected-remark @below {{fused with the operation at}}
  %ys = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %keep = arith.cmpi sgt, %x, %k : i32
    fa.yield %keep : i1
  }
  %zs = fa.map %ys : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.divsi %x, %x : i32
    fa.yield %y : i32
  }
  func.return %zs : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @guarded_by_a_filter_that_keeps_nothing(
// CHECK:         fa.generate %
// CHECK-NOT:     arith.divsi
// CHECK:         fa.yield_if %false
func.func @guarded_by_a_filter_that_keeps_nothing(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %false = arith.constant false
  // expected-remark @below {{fused with the operation at}}
  %ys = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    fa.yield %false : i1
  }
  %zs = fa.map %ys : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.divsi %x, %x : i32
    fa.yield %y : i32
  }
  func.return %zs : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @two_reductions(
// CHECK:         fa.generate_reduce {{.*}} -> i32, i32
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    %[[X:.*]] = fa.extract %xs
// CHECK-NEXT:    fa.yield %[[X]], %[[X]]
// CHECK-NOT:     fa.generate
func.func @two_reductions(%xs: !fa.array<i32>, %k: i32) -> (i32, i32) {
  // expected-remark @below {{fused with the operation at}}
  %sum = fa.reduce associative commutative %xs init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  %most = fa.reduce associative commutative %xs init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.maxsi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %sum, %most : i32, i32
}

// -----

// Fusing would move costly work from a parallel loop into a sequential one.
// CHECK-LABEL: func.func @sequential_consumer(
// CHECK:         %[[YS:.*]] = fa.generate %
// CHECK:         arith.divsi
// CHECK:         fa.generate_reduce %
// CHECK:         fa.extract %[[YS]]
func.func @sequential_consumer(%xs: !fa.array<i32>, %k: i32) -> i32 {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.divsi %x, %x : i32
    fa.yield %y : i32
  }
  %r = fa.reduce %ys init(%k : i32) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.subi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : i32
}

// -----

// A fault would come after the output.
// CHECK-LABEL: func.func @past_output(
// CHECK:         %[[YS:.*]] = fa.generate %
// CHECK:         text.print
// CHECK:         fa.extract %[[YS]]
func.func @past_output(%xs: !fa.array<i32>, %i: index, %s: !fa.array<i8>) -> i32 {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.divsi %x, %x : i32
    fa.yield %y : i32
  }
  text.print %s
  %r = fa.extract %ys[%i] : !fa.array<i32> -> i32
  func.return %r : i32
}

// -----

// The update would have to copy the array.
// CHECK-LABEL: func.func @past_an_update(
// CHECK:         %[[YS:.*]] = fa.generate %
// CHECK:         fa.update
// CHECK:         fa.extract %[[YS]]
func.func @past_an_update(%xs: !fa.array<i32>, %i: index, %k: i32) -> (i32, !fa.array<i32>) {
  %ys = fa.map %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%x: i32):
    %y = arith.divsi %x, %x : i32
    fa.yield %y : i32
  }
  %zs = fa.update %xs[%i] = %k : !fa.array<i32>, i32 -> !fa.array<i32>
  %r = fa.extract %ys[%i] : !fa.array<i32> -> i32
  func.return %r, %zs : i32, !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @off_the_device(
// CHECK:         %[[YS:.*]] = fa.generate {{.*}}place.on_device
// CHECK:         fa.extract %[[YS]]
func.func @off_the_device(%xs: !fa.array<i32>, %i: index) -> i32 {
  %ys = "fa.map"(%xs) ({
  ^bb0(%x: i32):
    %y = arith.muli %x, %x : i32
    fa.yield %y : i32
  }) {place.on_device} : (!fa.array<i32>) -> !fa.array<i32>
  %r = fa.extract %ys[%i] : !fa.array<i32> -> i32
  func.return %r : i32
}

// -----

// Each element is read once, though each row is read many times.
// CHECK-LABEL: func.func @transposed_nest(
// CHECK-NEXT:    fa.generate %n
// CHECK:           fa.generate %m
// CHECK:             math.exp
// CHECK-NOT:     fa.generate
func.func @transposed_nest(%a: !fa.array<!fa.array<f32>>, %m: index, %n: index) -> !fa.array<!fa.array<f32>> {
  // expected-remark @below {{fused}}
  %e = fa.generate %m -> !fa.array<!fa.array<f32>> {
  ^bb0(%i: index):
    // expected-remark @below {{fused}}
    %row = fa.generate %n -> !fa.array<f32> {
    ^bb0(%j: index):
      %xs = fa.extract %a[%i] : !fa.array<!fa.array<f32>> -> !fa.array<f32>
      %x = fa.extract %xs[%j] : !fa.array<f32> -> f32
      %y = math.exp %x : f32
      fa.yield %y : f32
    }
    fa.yield %row : !fa.array<f32>
  }
  %t = fa.generate %n -> !fa.array<!fa.array<f32>> {
  ^bb0(%j: index):
    %column = fa.generate %m -> !fa.array<f32> {
    ^bb0(%i: index):
      %ys = fa.extract %e[%i] : !fa.array<!fa.array<f32>> -> !fa.array<f32>
      %y = fa.extract %ys[%j] : !fa.array<f32> -> f32
      fa.yield %y : f32
    }
    fa.yield %column : !fa.array<f32>
  }
  func.return %t : !fa.array<!fa.array<f32>>
}

// -----

// No index moves with the outer loop, which would repeat the work.
// CHECK-LABEL: func.func @diagonal_again_and_again(
// CHECK:         math.exp
// CHECK:         fa.generate %n
func.func @diagonal_again_and_again(%a: !fa.array<!fa.array<f32>>, %m: index, %n: index) -> !fa.array<!fa.array<f32>> {
  %e = fa.generate %m -> !fa.array<!fa.array<f32>> {
  ^bb0(%i: index):
    %row = fa.generate %n -> !fa.array<f32> {
    ^bb0(%j: index):
      %xs = fa.extract %a[%i] : !fa.array<!fa.array<f32>> -> !fa.array<f32>
      %x = fa.extract %xs[%j] : !fa.array<f32> -> f32
      %y = math.exp %x : f32
      fa.yield %y : f32
    }
    fa.yield %row : !fa.array<f32>
  }
  %t = fa.generate %n -> !fa.array<!fa.array<f32>> {
  ^bb0(%j: index):
    %column = fa.generate %m -> !fa.array<f32> {
    ^bb0(%i: index):
      %ys = fa.extract %e[%i] : !fa.array<!fa.array<f32>> -> !fa.array<f32>
      %y = fa.extract %ys[%i] : !fa.array<f32> -> f32
      fa.yield %y : f32
    }
    fa.yield %column : !fa.array<f32>
  }
  func.return %t : !fa.array<!fa.array<f32>>
}
