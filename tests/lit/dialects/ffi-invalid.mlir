// RUN: gpu-opt %s --split-input-file --verify-diagnostics

func.func @f(%b: !place.buffer<none>) {
  // expected-error @below {{only scalars pass to and from C}}
  ffi.call "free"(%b) : (!place.buffer<none>) -> ()
  func.return
}

// -----

func.func @f(%c: i8) {
  // expected-error @below {{an argument is too narrow}}
  ffi.call "putchar"(%c) : (i8) -> ()
  func.return
}

// -----

func.func @f(%s: index) {
  // expected-error @below {{it has too few arguments}}
  ffi.call "printf"(%s) fixed 2 : (index) -> ()
  func.return
}

// -----

func.func @f(%s: index, %x: f32) {
  // expected-error @below {{a variadic float must be an f64}}
  ffi.call "printf"(%s, %x) fixed 1 : (index, f32) -> ()
  func.return
}

// -----

func.func @f(%p: index) {
  // expected-error @below {{only a scalar can be loaded}}
  %b = ffi.load %p[%p] : !place.buffer<none>
  func.return
}

// -----

func.func @f(%p: index, %b: !place.buffer<none>) {
  // expected-error @below {{only a scalar can be stored}}
  ffi.store %p[%p] = %b : !place.buffer<none>
  func.return
}

// -----

func.func @f(%x: i33) {
  // expected-error @below {{only scalars pass to and from C}}
  ffi.call "labs"(%x) : (i33) -> ()
  func.return
}
