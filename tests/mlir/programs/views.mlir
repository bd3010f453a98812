memref.global "private" constant @weights : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, -6.5]]>
memref.global "private" @counter : memref<i64> = dense<40>

!row = memref<?xf32, strided<[?], offset: ?>>

func.func private @scale(%row: !row, %by: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %row, %c0 : !row
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %row[%i] : !row
    %y = arith.mulf %x, %by : f32
    memref.store %y, %row[%i] : !row
  }
  return
}

func.func @scale_columns(%m: memref<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %h = memref.dim %m, %c0 : memref<?x3xf32>
  %weights = memref.get_global @weights : memref<2x3xf32>
  scf.parallel (%j) = (%c0) to (%c3) step (%c1) {
    %column = memref.subview %m[0, %j] [%h, 1] [1, 1]
        : memref<?x3xf32> to memref<?xf32, strided<[3], offset: ?>>
    %row = memref.cast %column : memref<?xf32, strided<[3], offset: ?>> to !row
    %by = memref.load %weights[%c1, %j] : memref<2x3xf32>
    func.call @scale(%row, %by) : (!row, f32) -> ()
    scf.reduce
  }
  return
}

func.func private @count() -> i64 {
  %one = arith.constant 1 : i64
  %counter = memref.get_global @counter : memref<i64>
  %old = memref.load %counter[] : memref<i64>
  %new = arith.addi %old, %one : i64
  memref.store %new, %counter[] : memref<i64>
  return %new : i64
}

func.func @count_twice() -> i64 {
  %first = func.call @count() : () -> i64
  %second = func.call @count() : () -> i64
  return %second : i64
}

func.func @reshaped(%m: memref<4x6xi32>) -> (memref<2x2x3xi32>, memref<3x2xi32, strided<[1, 7], offset: 2>>) {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x6xi32> into memref<24xi32>
  %odd = memref.subview %flat[1] [12] [2] : memref<24xi32> to memref<12xi32, strided<[2], offset: 1>>
  %cube = memref.expand_shape %odd [[0, 1, 2]] output_shape [2, 2, 3]
      : memref<12xi32, strided<[2], offset: 1>> into memref<2x2x3xi32, strided<[12, 6, 2], offset: 1>>
  %copy = memref.alloc() : memref<2x2x3xi32>
  memref.copy %cube, %copy : memref<2x2x3xi32, strided<[12, 6, 2], offset: 1>> to memref<2x2x3xi32>
  %skew = memref.reinterpret_cast %m to offset: [2], sizes: [3, 2], strides: [1, 7]
      : memref<4x6xi32> to memref<3x2xi32, strided<[1, 7], offset: 2>>
  return %copy, %skew : memref<2x2x3xi32>, memref<3x2xi32, strided<[1, 7], offset: 2>>
}

// Two arrays trade places in each turn.
func.func @diffuse(%x: memref<?xf64>, %turns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %last = arith.subi %n, %c1 : index
  %spare = memref.alloc(%n) : memref<?xf64>
  memref.copy %x, %spare : memref<?xf64> to memref<?xf64>
  %r:2 = scf.for %t = %c0 to %turns step %c1 iter_args(%from = %x, %to = %spare)
      -> (memref<?xf64>, memref<?xf64>) {
    scf.parallel (%i) = (%c1) to (%last) step (%c1) {
      %before = arith.subi %i, %c1 : index
      %after = arith.addi %i, %c1 : index
      %a = memref.load %from[%before] : memref<?xf64>
      %b = memref.load %from[%after] : memref<?xf64>
      %s = arith.addf %a, %b : f64
      %mean = arith.mulf %s, %half : f64
      memref.store %mean, %to[%i] : memref<?xf64>
      scf.reduce
    }
    scf.yield %to, %from : memref<?xf64>, memref<?xf64>
  }
  memref.copy %r#0, %r#1 : memref<?xf64> to memref<?xf64>
  memref.dealloc %spare : memref<?xf64>
  return
}

func.func @tally(%keys: memref<?xindex>, %counts: memref<4xi32>, %tops: memref<4xf32>, %squares: memref<4xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %n = memref.dim %keys, %c0 : memref<?xindex>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %key = memref.load %keys[%i] : memref<?xindex>
    %old = memref.atomic_rmw addi %one, %counts[%key] : (i32, memref<4xi32>) -> i32
    %wide = arith.index_cast %i : index to i64
    %x = arith.sitofp %wide : i64 to f32
    %top = memref.atomic_rmw maximumf %x, %tops[%key] : (f32, memref<4xf32>) -> f32
    %total = memref.generic_atomic_rmw %squares[%key] : memref<4xi64> {
    ^bb0(%s: i64):
      %square = arith.muli %wide, %wide : i64
      %t = arith.addi %s, %square : i64
      memref.atomic_yield %t : i64
    }
    scf.reduce
  }
  return
}

// Each iteration has an array of its own, and a variable.
func.func @reverse_rows(%m: memref<?x40xi32>) {
  %c0 = arith.constant 0 : index
  %h = memref.dim %m, %c0 : memref<?x40xi32>
  affine.parallel (%i) = (0) to (symbol(%h)) {
    %row = memref.alloca() : memref<40xi32>
    %cell = memref.alloca() : memref<i32>
    affine.for %j = 0 to 40 {
      %x = affine.load %m[%i, %j] : memref<?x40xi32>
      affine.store %x, %cell[] : memref<i32>
      %y = affine.load %cell[] : memref<i32>
      affine.store %y, %row[39 - %j] : memref<40xi32>
    }
    affine.for %j = 0 to 40 {
      %x = affine.load %row[%j] : memref<40xi32>
      affine.store %x, %m[%i, %j] : memref<?x40xi32>
    }
  }
  return
}

func.func @choose(%a: memref<3xi8>, %b: memref<3xi8>, %first: i1) -> memref<5xi8> {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i8
  %chosen = arith.select %first, %a, %b : memref<3xi8>
  memref.store %nine, %chosen[%c0] : memref<3xi8>
  %copy = memref.alloc() : memref<3xi8>
  memref.copy %a, %copy : memref<3xi8> to memref<3xi8>
  %longer = memref.realloc %copy : memref<3xi8> to memref<5xi8>
  affine.store %nine, %longer[3] : memref<5xi8>
  affine.store %nine, %longer[4] : memref<5xi8>
  return %longer : memref<5xi8>
}
