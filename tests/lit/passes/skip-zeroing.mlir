// RUN: gpu-opt %s -p skip-zeroing --split-input-file | filecheck %s

// CHECK-LABEL: func.func @filled(
// CHECK-NEXT:    place.new unset %n
func.func @filled(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  %zero = arith.constant 0 : index
  %length = arith.maxsi %n, %zero : index
  par.for %length {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @perhaps_shorter(
// CHECK-NEXT:    place.new %n
func.func @perhaps_shorter(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  par.for %other {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @other_fields(
// CHECK-NEXT:    place.new %n
func.func @other_fields(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<8>
  par.for %n {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @one_element(
// CHECK-NEXT:    place.new %n
func.func @one_element(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    memref.store %x, %m[%other] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @sometimes(
// CHECK-NEXT:    place.new %n
func.func @sometimes(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    scf.if %flag {
      memref.store %x, %m[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @read_in_the_loop(
// CHECK-NEXT:    place.new %n
func.func @read_in_the_loop(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  par.for %n {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    %y = memref.load %m[%i] : memref<?xf32>
    memref.store %y, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}

// -----

// CHECK-LABEL: func.func @read_before(
// CHECK-NEXT:    place.new %n
func.func @read_before(%n: index, %other: index, %x: f32, %flag: i1) -> !place.buffer<none> {
  %v = place.new %n of #place.layout<4>
  %y = place.peek %v[%other] : !place.buffer<none> -> f32
  par.for %n {
  ^bb0(%i: index):
    %m = place.acquire readwrite %v : !place.buffer<none> -> memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
    par.yield
  }
  func.return %v : !place.buffer<none>
}
