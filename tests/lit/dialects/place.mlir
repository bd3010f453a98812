// RUN: ROUNDTRIP

func.func private @types(!place.buffer<i1>, !place.buffer<index>, !place.buffer<f64>) -> ()
// CHECK-LABEL: func.func private @types(!place.buffer<i1>, !place.buffer<index>, !place.buffer<f64>) -> ()

func.func private @spaces() -> () attributes {a = #place<space host>, b = #place<space device>}
// CHECK-LABEL: func.func private @spaces() -> () attributes {a = #place<space host>, b = #place<space device>}

func.func private @access() -> () attributes {a = #place<access readwrite>}
// CHECK-LABEL: func.func private @access() -> () attributes {a = #place<access readwrite>}

func.func @lifetime(%n: index) {
  %plain = place.alloc %n : !place.buffer<i32>
  %zeroed = place.alloc zeroed %n : !place.buffer<i32>
  %mapped = place.alloc mapped %n : !place.buffer<i32>
  %both = place.alloc zeroed mapped %n : !place.buffer<i32>
  place.resize %plain to %n : !place.buffer<i32>
  place.discard %plain in device : !place.buffer<i32>
  place.discard %zeroed[%n, %n] in host : !place.buffer<i32>
  %same = place.same %plain, %zeroed : !place.buffer<i32>
  %length = place.length %plain : !place.buffer<i32>
  place.retain %plain : !place.buffer<i32>
  place.release %plain : !place.buffer<i32>
  func.return
}
// CHECK-LABEL: func.func @lifetime(%n: index) {
// CHECK-NEXT:    %plain = place.alloc %n : !place.buffer<i32>
// CHECK-NEXT:    %zeroed = place.alloc zeroed %n : !place.buffer<i32>
// CHECK-NEXT:    %mapped = place.alloc mapped %n : !place.buffer<i32>
// CHECK-NEXT:    %both = place.alloc zeroed mapped %n : !place.buffer<i32>
// CHECK-NEXT:    place.resize %plain to %n : !place.buffer<i32>
// CHECK-NEXT:    place.discard %plain in device : !place.buffer<i32>
// CHECK-NEXT:    place.discard %zeroed[%n, %n] in host : !place.buffer<i32>
// CHECK-NEXT:    %same = place.same %plain, %zeroed : !place.buffer<i32>
// CHECK-NEXT:    %length = place.length %plain : !place.buffer<i32>
// CHECK-NEXT:    place.retain %plain : !place.buffer<i32>
// CHECK-NEXT:    place.release %plain : !place.buffer<i32>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @elements(%b: !place.buffer<i32>, %i: index) {
  %open = place.acquire read %b : !place.buffer<i32> -> memref<?xi32>
  %near = place.acquire write %b in host : !place.buffer<i32> -> memref<?xi32>
  %far = place.acquire readwrite %b in device : !place.buffer<i32> -> memref<?xi32>
  %part = place.window %near[%i] : memref<?xi32> -> memref<?xi32>
  %x = place.peek %b[%i] : !place.buffer<i32> -> i32
  func.return
}
// CHECK-LABEL: func.func @elements(%b: !place.buffer<i32>, %i: index) {
// CHECK-NEXT:    %open = place.acquire read %b : !place.buffer<i32> -> memref<?xi32>
// CHECK-NEXT:    %near = place.acquire write %b in host : !place.buffer<i32> -> memref<?xi32>
// CHECK-NEXT:    %far = place.acquire readwrite %b in device : !place.buffer<i32> -> memref<?xi32>
// CHECK-NEXT:    %part = place.window %near[%i] : memref<?xi32> -> memref<?xi32>
// CHECK-NEXT:    %x = place.peek %b[%i] : !place.buffer<i32> -> i32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @sharing(%i: index, %n: index) {
  %constant = place.constant "word"
  %own = place.own %constant[%i, %n] : !place.buffer<i8> -> !place.buffer<i8>
  func.return
}
// CHECK-LABEL: func.func @sharing(%i: index, %n: index) {
// CHECK-NEXT:    %constant = place.constant "word"
// CHECK-NEXT:    %own = place.own %constant[%i, %n] : !place.buffer<i8> -> !place.buffer<i8>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @boxes(%box: !rec.box, %n: index) {
  %boxes = place.alloc %n : !place.buffer<!rec.box>
  place.retain %box : !rec.box
  place.release %box : !rec.box
  func.return
}
// CHECK-LABEL: func.func @boxes(%box: !rec.box, %n: index) {
// CHECK-NEXT:    %boxes = place.alloc %n : !place.buffer<!rec.box>
// CHECK-NEXT:    place.retain %box : !rec.box
// CHECK-NEXT:    place.release %box : !rec.box
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @fields(%n: index, %x: f32) {
  %v = place.new unset %n of #place.layout<4>
  %s = place.new freeable %n of #place.layout<24, shared [8], owned [16]>
  %null = place.null
  %same = place.same %v, %null : !place.buffer<none>
  %count = place.count %v
  place.store "element" %v[%n] = %x : f32
  %h = place.load "S.items" %s[%n] : !place.buffer<none>
  %copy = place.copy %h of ["element"]
  %moved = place.copy last %v of ["element"]
  %m = place.acquire read %copy : !place.buffer<none> -> memref<?xf32>
  %done = place.free %s
  %freed = place.is_freed %s
  %address = place.pin %moved
  place.keep %moved
  func.return
}
// CHECK-LABEL: func.func @fields(%n: index, %x: f32) {
// CHECK-NEXT:    %v = place.new unset %n of #place.layout<4>
// CHECK-NEXT:    %s = place.new freeable %n of #place.layout<24, shared [8], owned [16]>
// CHECK-NEXT:    %null = place.null
// CHECK-NEXT:    %same = place.same %v, %null : !place.buffer<none>
// CHECK-NEXT:    %count = place.count %v
// CHECK-NEXT:    place.store "element" %v[%n] = %x : f32
// CHECK-NEXT:    %h = place.load "S.items" %s[%n] : !place.buffer<none>
// CHECK-NEXT:    %copy = place.copy %h of ["element"]
// CHECK-NEXT:    %moved = place.copy last %v of ["element"]
// CHECK-NEXT:    %m = place.acquire read %copy : !place.buffer<none> -> memref<?xf32>
// CHECK-NEXT:    %done = place.free %s
// CHECK-NEXT:    %freed = place.is_freed %s
// CHECK-NEXT:    %address = place.pin %moved
// CHECK-NEXT:    place.keep %moved
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @offload(%v: !place.buffer<none>, %n: index) {
  %there = place.offload wait cost %n, %n(%v : !place.buffer<none>)
  %plain = place.offload()
  place.return_pinned(%v : !place.buffer<none>)
  func.return
}
// CHECK-LABEL: func.func @offload(%v: !place.buffer<none>, %n: index) {
// CHECK-NEXT:    %there = place.offload wait cost %n, %n(%v : !place.buffer<none>)
// CHECK-NEXT:    %plain = place.offload()
// CHECK-NEXT:    place.return_pinned(%v : !place.buffer<none>)
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @table(%i: index) {
  %odd = place.table array<f32: -2.500000e+00, 0x7f800000, 0x7fc00000, 0x4CEB79A3> : memref<4xf32, 4 : i32>
  %t = place.table array<i32: 1, 2> : memref<2xi32, 4 : i32>
  %bytes = place.window %t[%i] : memref<2xi32, 4 : i32> -> memref<?xi8, 4 : i32>
  func.return
}
// CHECK-LABEL: func.func @table
// CHECK-NEXT:    %odd = place.table array<f32: -2.500000e+00, 0x7f800000, 0x7fc00000, 0x4CEB79A3> : memref<4xf32, 4 : i32>
// CHECK-NEXT:    %t = place.table array<i32: 1, 2> : memref<2xi32, 4 : i32>
// CHECK-NEXT:    %bytes = place.window %t[%i] : memref<2xi32, 4 : i32> -> memref<?xi8, 4 : i32>

func.func @splits(%mine: !fa.array<i32>, %i: index, %n: index) {
  %xs = place.join %mine at %i of %n : !fa.array<i32> -> !place.split<i32>
  %block, %start, %length = place.block %xs : !place.split<i32> -> !fa.array<i32>
  %part = place.fetch %xs[%i, %n] : !place.split<i32> -> !fa.array<i32>
  %whole = place.gather %xs : !place.split<i32> -> !fa.array<i32>
  %counts = place.total %mine : !fa.array<i32> -> !fa.array<i32>
  func.return
}
// CHECK-LABEL: func.func @splits
// CHECK-NEXT:    %xs = place.join %mine at %i of %n : !fa.array<i32> -> !place.split<i32>
// CHECK-NEXT:    %block, %start, %length = place.block %xs : !place.split<i32> -> !fa.array<i32>
// CHECK-NEXT:    %part = place.fetch %xs[%i, %n] : !place.split<i32> -> !fa.array<i32>
// CHECK-NEXT:    %whole = place.gather %xs : !place.split<i32> -> !fa.array<i32>
// CHECK-NEXT:    %counts = place.total %mine : !fa.array<i32> -> !fa.array<i32>

func.func @collectives(%b: !place.buffer<f32>, %m: memref<?xi32>, %x: f32, %i: index, %n: index) {
  %rank, %ranks = place.rank
  %xs, %ns = place.exchange(%x, %n : f32, index) -> !place.buffer<f32>, !place.buffer<index>
  place.exchange()
  %edges = place.collect %b[%i] holds[%i, %n] wants[%i, %n, %n, %i] : !place.buffer<f32> -> !place.buffer<f32>
  place.add_up %m, %n : memref<?xi32>
  func.return
}
// CHECK-LABEL: func.func @collectives
// CHECK-NEXT:    %rank, %ranks = place.rank
// CHECK-NEXT:    %xs, %ns = place.exchange(%x, %n : f32, index) -> !place.buffer<f32>, !place.buffer<index>
// CHECK-NEXT:    place.exchange()
// CHECK-NEXT:    %edges = place.collect %b[%i] holds[%i, %n] wants[%i, %n, %n, %i] : !place.buffer<f32> -> !place.buffer<f32>
// CHECK-NEXT:    place.add_up %m, %n : memref<?xi32>
