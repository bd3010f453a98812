// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i1) {
  // expected-error @below {{it takes a number}}
  %n, %a, %b, %c = text.format %x : i1 -> i64, i64, i64
  func.return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the words must be (i64, i64, i64), not (i64)}}
  %n, %a = text.format %x : i32 -> i64
  func.return
}

// -----

func.func @f(%xs: !fa.array<i32>) {
  // expected-error @below {{i8}}
  "text.print"(%xs) : (!fa.array<i32>) -> ()
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %i: index) {
  // expected-error @below {{the elements must be (i8), not (i32)}}
  text.write %m[%i, %i] : memref<?xi32>
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{only an integer is unsigned}}
  %n, %a, %b, %c = text.format unsigned %x : f32 -> i64, i64, i64
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{it has too few values}}
  text.show "{} {}"(%x : f32)
  func.return
}

// -----

func.func @f(%m: memref<?xi8>) {
  // expected-error @below {{its fields take 2 values}}
  text.show "{}"(%m : memref<?xi8>)
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{the format 'd' does not suit a float}}
  text.show "{:d}"(%x : f32)
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{a field has no conversion}}
  text.show "{x}"(%x : f32)
  func.return
}

// -----

func.func @f(%m: memref<?xi32>, %n: index) {
  // expected-error @below {{the elements and the count of text must be (i8, index), not (i32, index)}}
  %file = text.open %m, %n : memref<?xi32>
  func.return
}

// -----

func.func @f(%file: !place.buffer<i8>) {
  // expected-error @below {{it takes a number}}
  %x = text.read %file : i1
  func.return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{the count of a list must be (index), not ()}}
  %line = text.render "{list}"(%x : f32)
  func.return
}
