func.func @matmul(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

func.func @dot(%x: memref<?xi8>, %y: memref<?xi8>) -> i32 {
  %zero = arith.constant 0 : i32
  %total = memref.alloc() : memref<i32>
  linalg.fill ins(%zero : i32) outs(%total : memref<i32>)
  linalg.dot ins(%x, %y : memref<?xi8>, memref<?xi8>) outs(%total : memref<i32>)
  %r = memref.load %total[] : memref<i32>
  return %r : i32
}

func.func @convolve(%x: memref<7x8xf64>, %w: memref<3x2xf64>, %y: memref<5x7xf64>) {
  linalg.conv_2d ins(%x, %w : memref<7x8xf64>, memref<3x2xf64>) outs(%y : memref<5x7xf64>)
  return
}

// Its body is no plain sum, and it has two outputs.
func.func @argmax(%x: memref<?x?xf32>, %best: memref<?xf32>, %where: memref<?xindex>) {
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%x : memref<?x?xf32>) outs(%best, %where : memref<?xf32>, memref<?xindex>) {
  ^bb0(%v: f32, %b: f32, %w: index):
    %j = linalg.index 1 : index
    %better = arith.cmpf ogt, %v, %b : f32
    %new = arith.select %better, %v, %b : f32
    %at = arith.select %better, %j, %w : index
    linalg.yield %new, %at : f32, index
  }
  return
}

func.func @centre(%x: memref<4x6xf32>, %y: memref<6x4xf32>) {
  %zero = arith.constant 0.0 : f32
  %sums = memref.alloc() : memref<6xf32>
  %wide = memref.alloc() : memref<4x6xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<6xf32>)
  linalg.reduce { arith.addf } ins(%x : memref<4x6xf32>) outs(%sums : memref<6xf32>) dimensions = [0]
  linalg.broadcast ins(%sums : memref<6xf32>) outs(%wide : memref<4x6xf32>) dimensions = [0]
  linalg.map { arith.subf } ins(%x, %wide : memref<4x6xf32>, memref<4x6xf32>) outs(%wide : memref<4x6xf32>)
  linalg.transpose ins(%wide : memref<4x6xf32>) outs(%y : memref<6x4xf32>) permutation = [1, 0]
  return
}
