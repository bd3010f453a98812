// RUN: gpu-opt %s -p split-private-arrays --split-input-file | filecheck %s

// CHECK-LABEL: @constant_places
// CHECK-NOT:   memref.alloca
// CHECK:       %[[A:.*]] = rec.cell
// CHECK:       scf.if
// CHECK-NEXT:  rec.store %[[A]](%x : f32)
// CHECK:       %[[F:.*]] = rec.load %[[A]]
// CHECK-NEXT:  %[[I:.*]] = arith.bitcast %[[F]] : f32 to i32
// CHECK-NEXT:  memref.store %[[I]], %out
func.func private @constant_places(%n: index, %c: i1, %x: f32, %out: memref<?xi32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %a = memref.alloca() : memref<2xf32>
    %bits = place.window %a[%one] : memref<2xf32> -> memref<?xi32>
    %v = scf.if %c -> (i32) {
      memref.store %x, %a[%one] : memref<2xf32>
      %i = memref.load %bits[%zero] : memref<?xi32>
      memref.store %i, %out[%item] : memref<?xi32>
      scf.yield %i : i32
    } else {
      %i = arith.constant 0 : i32
      scf.yield %i : i32
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: @indexed_as_it_runs
// CHECK:       memref.alloca
// CHECK-NOT:   rec.cell
func.func private @indexed_as_it_runs(%n: index, %x: f32) {
  %zero = arith.constant 0 : index
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %a = memref.alloca() : memref<2xf32>
    memref.store %x, %a[%zero] : memref<2xf32>
    memref.store %x, %a[%item] : memref<2xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: @parts_overlap
// CHECK:       memref.alloca
// CHECK-NOT:   rec.cell
func.func private @parts_overlap(%n: index, %x: f32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  par.groups(%n) of(%n) {
  ^bb0(%group: index, %item: index):
    %a = memref.alloca() : memref<2xf32>
    %bytes = place.window %a[%zero] : memref<2xf32> -> memref<?xi8>
    memref.store %x, %a[%zero] : memref<2xf32>
    %b = memref.load %bytes[%one] : memref<?xi8>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: @two_dimensions
// CHECK:       memref.alloca
// CHECK-NOT:   rec.cell
func.func private @two_dimensions(%n: index, %x: f32) {
  %zero = arith.constant 0 : index
  par.for %n {
  ^bb0(%i: index):
    %a = memref.alloca() : memref<2x2xf32>
    memref.store %x, %a[%i, %zero] : memref<2x2xf32>
    par.yield
  }
  func.return
}
