// RUN: gpu-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a buffer holds scalars, boxes or records}}
func.func private @f(!place.buffer<tuple<i32>>)

// -----

func.func @f(%b: !place.buffer<i32>) {
  // expected-error @below {{the result must be (memref<?xi32>), not (memref<4xi32>)}}
  %r = place.acquire read %b : !place.buffer<i32> -> memref<4xi32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>) {
  // expected-error @below {{`host`, or `device`}}
  %r = place.acquire read %b in cloud : !place.buffer<i32> -> memref<?xi32>
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{only numbers can be seen as another type}}
  %r = place.window %m[%i] : memref<?xi32> -> memref<?xi1>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>, %i: index) {
  // expected-error @below {{the result must be (i32), not (f32)}}
  %r = place.peek %b[%i] : !place.buffer<i32> -> f32
  func.return
}

// -----

func.func @f(%m: memref<?xi32>) {
  // expected-error @below {{Unexpected attribute memref<?xi32>}}
  place.release %m : memref<?xi32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>, %i: index) {
  // expected-error @below {{the result must be (!place.buffer<i32>), not (!place.buffer<f32>)}}
  %r = place.own %b[%i, %i] : !place.buffer<i32> -> !place.buffer<f32>
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{i8}}
  %r = "place.constant"() <{content = "a"}> : () -> !place.buffer<i32>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a record takes at least one byte}}
  %r = place.new %n of #place.layout<0>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a handle must be aligned}}
  %r = place.new %n of #place.layout<16, shared [4]>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a handle must be aligned}}
  %r = place.new %n of #place.layout<12, shared [0]>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a handle lies outside}}
  %r = place.new %n of #place.layout<8, owned [8]>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a handle is listed twice}}
  %r = place.new %n of #place.layout<8, shared [0], owned [0]>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %i: index) {
  // expected-error @below {{a field is a scalar, or a handle to records}}
  %r = place.load "x" %b[%i] : !place.buffer<i32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %i: index, %box: !rec.box) {
  // expected-error @below {{a field is a scalar, or a handle to records}}
  place.store "x" %b[%i] = %box : !rec.box
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>) {
  // expected-error @below {{other fields need their old contents}}
  %m = place.acquire write %b : !place.buffer<none> -> memref<?xi32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>) {
  // expected-error @below {{only the scalars of records can be acquired}}
  %m = place.acquire read %b : !place.buffer<none> -> memref<?x!rec.box>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>) {
  // expected-error @below {{only records have kinds}}
  %m = place.acquire read "x" %b : !place.buffer<i32> -> memref<?xi32>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{handles cannot be left unset}}
  %r = place.new unset %n of #place.layout<8, shared [0]>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>, %i: index) {
  // expected-error @below {{a part is a start and a length}}
  %m = place.acquire read %b[%i] : !place.buffer<i32> -> memref<?xi32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>, %i: index) {
  // expected-error @below {{the block must be}}
  %s = place.join %xs at %i of %i : !fa.array<i32> -> !place.split<f32>
  func.return
}

// -----

func.func @f(%s: !place.split<i32>) {
  // expected-error @below {{the block must be}}
  %b, %i, %n = place.block %s : !place.split<i32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%s: !place.split<i32>, %i: index) {
  // expected-error @below {{the result must be}}
  %b = place.fetch %s[%i, %i] : !place.split<i32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%s: !place.split<i32>) {
  // expected-error @below {{the result must be}}
  %b = place.gather %s : !place.split<i32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%xs: !fa.array<f32>) {
  // expected-error @below {{only integers can be added up}}
  %t = place.total %xs : !fa.array<f32> -> !fa.array<f32>
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{the results must be}}
  %t = place.exchange(%x : f32) -> !place.buffer<i32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<i32>, %i: index) {
  // expected-error @below {{it wants two ranges}}
  %t = place.collect %b[%i] holds[%i, %i] wants[%i, %i] : !place.buffer<i32> -> !place.buffer<i32>
  func.return
}

// -----

func.func @f(%m: memref<?xf32>, %n: index) {
  // expected-error @below {{only integers can be added up}}
  place.add_up %m, %n : memref<?xf32>
  func.return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{records are made by 'place.new'}}
  %b = place.alloc %n : !place.buffer<none>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %n: index) {
  // expected-error @below {{records are copied by 'place.copy'}}
  %c = place.own %b[%n, %n] : !place.buffer<none> -> !place.buffer<none>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %n: index) {
  // expected-error @below {{the number of records never changes}}
  place.resize %b to %n : !place.buffer<none>
  func.return
}

// -----

func.func @f() {
  // expected-error @below {{a table holds scalars}}
  %t = place.table array<f16: 1.0> : memref<1xf16, 4 : i32>
  func.return
}

// -----

func.func @f(%b: !place.buffer<none>, %n: index) {
  // expected-error @below {{a field is a scalar}}
  %x = place.load "k" %b[%n] : i24
  func.return
}
