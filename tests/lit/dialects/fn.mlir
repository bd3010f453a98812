// RUN: ROUNDTRIP

func.func private @types(!fn.closure<() -> ()>, !fn.closure<(!fn.closure<(i32) -> i32>) -> (i1, f32)>) -> ()
// CHECK-LABEL: func.func private @types(!fn.closure<() -> ()>, !fn.closure<(!fn.closure<(i32) -> i32>) -> (i1, f32)>) -> ()

func.func private @located(i32) -> () attributes {fn.signature = #fn.signature<"f", ["x"], (i32) -> (), loc("a.hywar":3:5)>}
// CHECK-LABEL: func.func private @located(i32) -> () attributes {fn.signature = #fn.signature<"f", ["x"], (i32) -> (), loc("a.hywar":3:5)>}

func.func private @unlocated() -> () attributes {fn.signature = #fn.signature<"g", [], () -> (), loc(unknown)>}
// CHECK-LABEL: func.func private @unlocated() -> () attributes {fn.signature = #fn.signature<"g", [], () -> (), loc(unknown)>}

func.func private @boundary(i8, !fa.array<i8>, !fa.array<tuple<i32, f32>>) -> (tuple<>, !fa.array<tuple<i32, f32>>) attributes {fn.signature = #fn.signature<"h", ["c", "s", "ps"], (!fn.char, !fn.text, !fn.written<!fa.array<!fn.record<"Point", ["x", "y"], tuple<i32, f32>>>>) -> !fn.record<"", [], tuple<>>, loc(unknown)>}
// CHECK-LABEL: func.func private @boundary(i8, !fa.array<i8>, !fa.array<tuple<i32, f32>>) -> (tuple<>, !fa.array<tuple<i32, f32>>) attributes {fn.signature = #fn.signature<"h", ["c", "s", "ps"], (!fn.char, !fn.text, !fn.written<!fa.array<!fn.record<"Point", ["x", "y"], tuple<i32, f32>>>>) -> !fn.record<"", [], tuple<>>, loc(unknown)>}

func.func private @binary(i32, i32) -> i32
// CHECK-LABEL: func.func private @binary(i32, i32) -> i32

func.func @closures(%k: i32) {
  %open = fn.closure @binary() : !fn.closure<(i32, i32) -> i32>
  %partial = fn.closure @binary(%k : i32) : !fn.closure<(i32) -> i32>
  %y = fn.apply %partial(%k) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return
}
// CHECK-LABEL: func.func @closures(%k: i32) {
// CHECK-NEXT:    %open = fn.closure @binary() : !fn.closure<(i32, i32) -> i32>
// CHECK-NEXT:    %partial = fn.closure @binary(%k : i32) : !fn.closure<(i32) -> i32>
// CHECK-NEXT:    %y = fn.apply %partial(%k) : (!fn.closure<(i32) -> i32>, i32) -> i32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @lambdas(%k: i32) {
  %constant = fn.lambda "constant" : !fn.closure<(i32) -> i32> {
  ^bb0(%x: i32):
    fn.yield %k : i32
  }
  %nothing = fn.lambda "nothing" : !fn.closure<() -> ()> {
    fn.yield
  }
  fn.apply %nothing() : (!fn.closure<() -> ()>) -> ()
  func.return
}
// CHECK-LABEL: func.func @lambdas(%k: i32) {
// CHECK-NEXT:    %constant = fn.lambda "constant" : !fn.closure<(i32) -> i32> {
// CHECK-NEXT:    ^bb0(%x: i32):
// CHECK-NEXT:      fn.yield %k : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %nothing = fn.lambda "nothing" : !fn.closure<() -> ()> {
// CHECK-NEXT:      fn.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    fn.apply %nothing() : (!fn.closure<() -> ()>) -> ()
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @letrec() {
  %ping, %pong = fn.letrec ["ping", "pong"] : !fn.closure<(i32) -> i32>, !fn.closure<(i32) -> i32> {
  ^bb0(%f: !fn.closure<(i32) -> i32>, %g: !fn.closure<(i32) -> i32>, %x: i32):
    %y = fn.apply %g(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
    fn.yield %y : i32
  }, {
  ^bb0(%p: !fn.closure<(i32) -> i32>, %q: !fn.closure<(i32) -> i32>, %z: i32):
    fn.yield %z : i32
  }
  func.return
}
// CHECK-LABEL: func.func @letrec() {
// CHECK-NEXT:    %ping, %pong = fn.letrec ["ping", "pong"] : !fn.closure<(i32) -> i32>, !fn.closure<(i32) -> i32> {
// CHECK-NEXT:    ^bb0(%f: !fn.closure<(i32) -> i32>, %g: !fn.closure<(i32) -> i32>, %x: i32):
// CHECK-NEXT:      %y = fn.apply %g(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
// CHECK-NEXT:      fn.yield %y : i32
// CHECK-NEXT:    }, {
// CHECK-NEXT:    ^bb0(%p: !fn.closure<(i32) -> i32>, %q: !fn.closure<(i32) -> i32>, %z: i32):
// CHECK-NEXT:      fn.yield %z : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func private @launch() attributes {of_a_kernel = #fn.signature<"launch", ["nodes", "bytes", "spare", "v", "range"], (!fn.written<!fn.pointer<i8, !fn.struct<"Node", ["key", "next"], [i8, ui32], [0, 4], 8>>>, !fn.pointer<ui8, none>, !fn.local<4>, !fn.packed<!fn.row<f32, 3, 4>>, !fn.range<[16, 16, 1], true>) -> (), loc(unknown)>}
// CHECK-LABEL: func.func private @launch()
// CHECK-SAME:    (!fn.written<!fn.pointer<i8, !fn.struct<"Node", ["key", "next"], [i8, ui32], [0 : i64, 4 : i64], 8 : i64>>>, !fn.pointer<ui8, none>, !fn.local<4 : i64>, !fn.packed<!fn.row<f32, 3 : i64, 4 : i64>>, !fn.range<[16 : i64, 16 : i64, 1 : i64], true>) -> ()

func.func private @lowered(!place.buffer<i8>, index, !place.buffer<none>, index, i32) -> (!place.buffer<i8>, index, index) attributes {fn.signature = #fn.signature<"lowered", ["flags", "pair"], (!fn.written<!fa.array<i1>>, tuple<!fa.array<f32>, ui32>) -> (), loc(unknown)>}
// CHECK-LABEL: func.func private @lowered(
