#id = affine_map<(i, j) -> (i, j)>
func.func @buffers(%a: memref<?x8xf32>, %b: memref<8x4xf32>, %c: memref<?x4xf32>, %v: memref<8xf32>, %t: memref<4x8xf32>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%c : memref<?x4xf32>)
  linalg.matmul {note} ins(%a, %b : memref<?x8xf32>, memref<8x4xf32>) outs(%c : memref<?x4xf32>)
  linalg.generic {doc = "scale", indexing_maps = [affine_map<(i, j) -> ()>, affine_map<(i, j) -> (j)>, #id], iterator_types = ["parallel", "parallel"]}
      ins(%x, %v : f32, memref<8xf32>) outs(%a : memref<?x8xf32>) attrs = {note} {
  ^bb0(%p: f32, %q: f32, %old: f32):
    %i = linalg.index 1 : index
    %k = arith.index_cast %i : index to i32
    %r = math.fpowi %q, %k : f32, i32
    linalg.yield %r : f32
  }
  linalg.transpose ins(%b : memref<8x4xf32>) outs(%t : memref<4x8xf32>) permutation = [1, 0]
  linalg.broadcast ins(%v : memref<8xf32>) outs(%t : memref<4x8xf32>) dimensions = [0]
  linalg.reduce { arith.subf } ins(%b : memref<8x4xf32>) outs(%v : memref<8xf32>) dimensions = [1]
  linalg.map { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%t, %t : memref<4x8xf32>, memref<4x8xf32>) outs(%t : memref<4x8xf32>)
  return
}
func.func @tensors(%a: tensor<?x8xf32>, %k: tensor<?x8xi32>, %i: index, %x: f32) -> (tensor<?xf32>, tensor<?xi32>, tensor<?x8xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x8xf32>
  %e = tensor.empty(%n) : tensor<?xf32>
  %f = linalg.fill ins(%x : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %g = tensor.empty(%n) : tensor<?xi32>
  %r:2 = linalg.reduce ins(%a, %k : tensor<?x8xf32>, tensor<?x8xi32>) outs(%f, %g : tensor<?xf32>, tensor<?xi32>) dimensions = [1]
    (%p: f32, %q: i32, %s: f32, %t: i32) {
      %u = arith.addf %p, %s : f32
      %w = arith.maxsi %q, %t : i32
      linalg.yield %u, %w : f32, i32
    }
  %m = linalg.map ins(%k : tensor<?x8xi32>) outs(%a : tensor<?x8xf32>) (%p: i32) {
    %u = arith.sitofp %p : i32 to f32
    %w = math.exp %u : f32
    linalg.yield %w : f32
  }
  %two:2 = linalg.generic {indexing_maps = [#id, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%m : tensor<?x8xf32>) outs(%r#0, %r#1 : tensor<?xf32>, tensor<?xi32>) {
  ^bb0(%p: f32, %q: f32, %s: i32):
    linalg.yield %p, %s : f32, i32
  } -> (tensor<?xf32>, tensor<?xi32>)
  %b = linalg.broadcast ins(%two#0 : tensor<?xf32>) outs(%m : tensor<?x8xf32>) dimensions = [1]
  %sum = arith.addf %b, %a : tensor<?x8xf32>
  %exp = math.exp %sum : tensor<?x8xf32>
  return %two#0, %two#1, %exp : tensor<?xf32>, tensor<?xi32>, tensor<?x8xf32>
}
