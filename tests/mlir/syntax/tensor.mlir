func.func @tensors(%m: memref<?xf32>, %i: index, %x: f32) -> (f32, tensor<?xf32>, tensor<8xf32>, tensor<2x2xf32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<?xf32>
  %k = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %flat = tensor.collapse_shape %k [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %s = tensor.extract_slice %t[%i] [4] [2] : tensor<?xf32> to tensor<4xf32>
  %u = tensor.insert_slice %flat into %t[%i] [4] [1] : tensor<4xf32> into tensor<?xf32>
  %v = tensor.insert %x into %u[%i] : tensor<?xf32>
  %square = tensor.expand_shape %s [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %p = tensor.pad %s low[1] high[3] {
  ^bb0(%j: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<8xf32>
  %g = tensor.generate %i {
  ^bb0(%j: index):
    %y = tensor.extract %v[%j] : tensor<?xf32>
    tensor.yield %y : f32
  } : tensor<?xf32>
  %none = tensor.empty() {note} : tensor<f32>
  %sizes = tensor.from_elements %i, %i : tensor<2xindex>
  %folded = tensor.reshape %t(%sizes) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %pair = tensor.from_elements %x, %x : tensor<2xf32>
  %splat = tensor.splat %x : tensor<2xf32>
  %any = tensor.cast %pair : tensor<2xf32> to tensor<?xf32>
  %rank = tensor.rank %any : tensor<?xf32>
  %fresh = bufferization.alloc_tensor(%i) : tensor<?xf32>
  %all = scf.forall (%j) in (%i) shared_outs(%o = %fresh) -> (tensor<?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %splat into %o[%j] [2] [1] : tensor<2xf32> into tensor<?xf32>
    }
  }
  %b = bufferization.to_memref %g read_only : memref<?xf32, strided<[?], offset: ?>>
  %y = memref.load %b[%rank] : memref<?xf32, strided<[?], offset: ?>>
  bufferization.materialize_in_destination %any in writable %m : (tensor<?xf32>, memref<?xf32>) -> ()
  return %y, %all, %p, %square : f32, tensor<?xf32>, tensor<8xf32>, tensor<2x2xf32>
}
