// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  // expected-error @below {{the fields must be (i32, i32), not (i32)}}
  %r = rec.make(%x) : (i32) -> tuple<i32, i32>
  func.return
}

// -----

func.func @f(%t: tuple<i32>) {
  // expected-error @below {{there is no field 1}}
  %r = rec.get %t[1] : tuple<i32> -> i32
  func.return
}

// -----

func.func @f(%t: tuple<i32>) {
  // expected-error @below {{there is no field -1}}
  %r = rec.get %t[-1] : tuple<i32> -> i32
  func.return
}

// -----

func.func @f(%t: tuple<i32>) {
  // expected-error @below {{the result must be (i32), not (f32)}}
  %r = rec.get %t[0] : tuple<i32> -> f32
  func.return
}

// -----

func.func @f(%x: i64) {
  // expected-error @below {{rec.box}}
  %r = "rec.unbox"(%x) : (i64) -> i32
  func.return
}

// -----

func.func @f(%x: i64) {
  // expected-error @below {{rec.box}}
  %r = "rec.load"(%x) : (i64) -> i32
  func.return
}

// -----

func.func @f(%x: i64) {
  // expected-error @below {{rec.box}}
  "rec.store"(%x, %x) : (i64, i64) -> ()
  func.return
}

// -----

func.func @f(%x: i64) {
  // expected-error @below {{rec.box}}
  %r = "rec.cell"(%x) : (i64) -> i64
  func.return
}
