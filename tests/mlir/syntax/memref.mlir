#tiles = affine_map<(d0, d1) -> (d0 floordiv 2, d1, d0 mod 2)>
memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.5], [0x7FC00000, -4.0]]> {alignment = 64 : i64}
memref.global @zeros : memref<2xf64> = dense<[0.0, -0.0]>
memref.global @lowest : memref<2xf16> = dense<0xFC00>
memref.global @mask : memref<104xi1> = dense<"0x0102030405060708090A0B0CFF">
memref.global @counter : memref<i32> = dense<0>
memref.global @flags : memref<3xi1> = dense<[true, false, true]>
memref.global @long : memref<101xi8> = dense<"0x0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090A0102030405060708090AFF">
memref.global "private" @scratch : memref<4xindex> = uninitialized
memref.global "private" @elsewhere : memref<4xf64>
func.func private @use(memref<*xf32>)
func.func @views(%m: memref<?x8xf32>, %i: index, %bytes: memref<256xi8>, %shape: memref<1xindex>) -> (f32, index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?x8xf32>
  %a = memref.alloc(%n) {alignment = 16 : i64, size = 3} : memref<?x8xf32>
  memref.assume_alignment %a, 16 : memref<?x8xf32>
  memref.copy %m, %a : memref<?x8xf32> to memref<?x8xf32>
  %s = memref.subview %a[%i, 1] [%n, 4] [%i, 2] : memref<?x8xf32> to memref<?x4xf32, strided<[?, 2], offset: ?>>
  %row = memref.subview %s[%i, 0] [1, 4] [1, 1] : memref<?x4xf32, strided<[?, 2], offset: ?>> to memref<4xf32, strided<[2], offset: ?>>
  %u = memref.cast %row : memref<4xf32, strided<[2], offset: ?>> to memref<*xf32>
  call @use(%u) : (memref<*xf32>) -> ()
  memref.copy %u, %u : memref<*xf32> to memref<*xf32>
  %rank = memref.rank %u : memref<*xf32>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x8xf32> into memref<?xf32>
  %cube = memref.expand_shape %m [[0], [1, 2]] output_shape [%n, 2, 4] : memref<?x8xf32> into memref<?x2x4xf32>
  %r = memref.reinterpret_cast %flat to offset: [%i], sizes: [3, %n], strides: [%n, 1] : memref<?xf32> to memref<3x?xf32, strided<[?, 1], offset: ?>>
  %v = memref.view %bytes[%i][%n] : memref<256xi8> to memref<?x2xf32>
  %t = memref.transpose %m (i, j) -> (j, i) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
  %line = memref.reshape %m(%shape) : (memref<?x8xf32>, memref<1xindex>) -> memref<?xf32>
  %more = memref.realloc %line(%n) : memref<?xf32> to memref<?xf32>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %s : memref<?x4xf32, strided<[?, 2], offset: ?>> -> memref<f32>, index, index, index, index, index
  %p = memref.extract_aligned_pointer_as_index %m : memref<?x8xf32> -> index
  %x = memref.load %r[%strides#0, %p] {nontemporal = true} : memref<3x?xf32, strided<[?, 1], offset: ?>>
  memref.store %x, %cube[%i, %i, %i] : memref<?x2x4xf32>
  %g = memref.get_global @table : memref<2x2xf32>
  %tiled = memref.alloca() : memref<4x4xf32, #tiles>
  %sym = memref.alloc()[%n] : memref<4x4xf32, affine_map<(d0, d1)[s0] -> (d0 * s0 + d1)>, 1>
  %near = memref.memory_space_cast %g : memref<2x2xf32> to memref<2x2xf32, #gpu.address_space<global>>
  %y = memref.alloca_scope -> f32 {
    %w = memref.load %t[%i, %i] : memref<8x?xf32, strided<[1, 8]>>
    memref.alloca_scope.return %w : f32
  }
  memref.dealloc %a : memref<?x8xf32>
  return %y, %rank : f32, index
}
func.func @atomics(%m: memref<8xf32>, %k: memref<i32>, %i: index, %x: f32, %y: i32) -> f32 {
  %0 = memref.atomic_rmw addf %x, %m[%i] : (f32, memref<8xf32>) -> f32
  %1 = memref.atomic_rmw maxnumf %0, %m[%i] : (f32, memref<8xf32>) -> f32
  %2 = memref.atomic_rmw minu %y, %k[] : (i32, memref<i32>) -> i32
  %3 = memref.atomic_rmw andi %2, %k[] : (i32, memref<i32>) -> i32
  %4 = memref.generic_atomic_rmw %m[%i] : memref<8xf32> {
  ^bb0(%old: f32):
    %new = arith.mulf %old, %1 : f32
    memref.atomic_yield %new : f32
  }
  return %4 : f32
}
