#inside = affine_set<(d0, d1)[s0] : (d0 - 1 >= 0, s0 - d1 - 2 >= 0, d0 mod 2 == 0)>
func.func @matmul(%a: memref<64x?xf32>, %b: memref<?x64xf32>, %c: memref<64x64xf32>, %n: index) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      affine.for %k = 0 to %n {
        %x = affine.load %a[%i, %k] : memref<64x?xf32>
        %y = affine.load %b[symbol(%n) - %k - 1, %j] : memref<?x64xf32>
        %z = affine.load %c[%i, %j] : memref<64x64xf32>
        %p = arith.mulf %x, %y : f32
        %s = arith.addf %z, %p : f32
        affine.store %s, %c[%i, %j] : memref<64x64xf32>
      }
    }
  }
  return
}
func.func @bounds(%m: memref<?x?xf32>, %n: index, %out: memref<f32>) -> (f32, index) {
  %zero = arith.constant 0.0 : f32
  %r = affine.for %i = max affine_map<()[s0] -> (-3, s0 - 9)>()[%n] to min affine_map<()[s0] -> (s0, 70)>()[%n] step 3 iter_args(%sum = %zero) -> f32 {
    %j = affine.apply affine_map<(d0)[s0] -> ((d0 * s0 - 2) ceildiv 4)>(%i)[%n]
    %x = affine.if #inside(%i, %j)[%n] -> f32 {
      %y = affine.load %m[(%i + 1) floordiv 2, -%j + (%i mod 3) * 2] {note} : memref<?x?xf32>
      affine.yield %y : f32
    } else {
      affine.yield %zero : f32
    }
    affine.if affine_set<(d0) : (d0 == 0)>(%i) {
      affine.store %x, %out[] : memref<f32>
    } {note}
    %s = arith.addf %sum, %x : f32
    affine.yield %s : f32
  } {note}
  %lo = affine.min affine_map<(d0)[s0] -> (d0, s0 floordiv 2, 8)>(%n)[%n] {note}
  %hi = affine.max affine_map<()[s0, s1] -> (s0 mod s1, 0)>()[%lo, %n]
  %d:2 = affine.delinearize_index %hi into (%n, %lo) : index, index
  affine.store %r, %m[%d#0, symbol(%lo)] : memref<?x?xf32>
  return %r, %d#1 : f32, index
}
func.func @parallel(%m: memref<?x?xf32>, %n: index) -> (f32, f32) {
  %r:2 = affine.parallel (%i, %j) = (0, 1) to (symbol(%n), 10) step (1, 2) reduce ("addf", "maximumf") -> (f32, f32) {
    %x = affine.load %m[%i, %j] : memref<?x?xf32>
    affine.parallel (%k) = (max(%i, %j - 1)) to (min(%i + 4, symbol(%n))) {
      affine.store %x, %m[%k, 0] : memref<?x?xf32>
    }
    affine.yield %x, %x : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}
