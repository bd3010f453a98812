func.func @layer(%x: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[1.0, -2.0], [0.5, 3.0], [-1.0, 4.0]]> : tensor<3x2xf32>
  %n = tensor.dim %x, %c0 : tensor<?x3xf32>
  %empty = tensor.empty(%n) : tensor<?x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x3xf32>, tensor<3x2xf32>)
      outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  %r = linalg.max ins(%y, %zeros : tensor<?x2xf32>, tensor<?x2xf32>)
      outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}

// An update must not show in the tensor that it was made from.
func.func @versions(%t: tensor<3xi32>, %x: i32, %again: i1) -> (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %u = tensor.insert %x into %t[%c0] : tensor<3xi32>
  %v = tensor.insert %x into %u[%c1] : tensor<3xi32>
  %w = scf.if %again -> tensor<3xi32> {
    %changed = tensor.insert %x into %v[%c2] : tensor<3xi32>
    scf.yield %changed : tensor<3xi32>
  } else {
    scf.yield %v : tensor<3xi32>
  }
  %sum = arith.addi %w, %t : tensor<3xi32>
  return %u, %w, %sum : tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
}

// The loop reads the tensor that it started from.
func.func @neighbours(%t: tensor<?xi64>) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %t, %c0 : tensor<?xi64>
  %twice = arith.addi %t, %t : tensor<?xi64>
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%s = %twice) -> tensor<?xi64> {
    %before = arith.subi %i, %c1 : index
    %a = tensor.extract %twice[%before] : tensor<?xi64>
    %b = tensor.extract %s[%before] : tensor<?xi64>
    %c = arith.addi %a, %b : i64
    %next = tensor.insert %c into %s[%i] : tensor<?xi64>
    scf.yield %next : tensor<?xi64>
  }
  return %r : tensor<?xi64>
}

func.func @slices(%m: tensor<4x4xf64>, %x: f64) -> (tensor<16xf64>, tensor<3x5xf64>) {
  %row = tensor.extract_slice %m[1, 0] [1, 2] [1, 2] : tensor<4x4xf64> to tensor<2xf64>
  %moved = tensor.insert_slice %row into %m[2, 3] [2, 1] [1, 1] : tensor<2xf64> into tensor<4x4xf64>
  %flat = tensor.collapse_shape %moved [[0, 1]] : tensor<4x4xf64> into tensor<16xf64>
  %y = arith.negf %x : f64
  %square = tensor.from_elements %x, %y, %y, %y : tensor<2x2xf64>
  %padded = tensor.pad %square low[1, 2] high[0, 1] {
  ^bb0(%i: index, %j: index):
    %seven = arith.constant 7.0 : f64
    tensor.yield %seven : f64
  } : tensor<2x2xf64> to tensor<3x5xf64>
  return %flat, %padded : tensor<16xf64>, tensor<3x5xf64>
}

func.func @tiles(%x: tensor<8xi32>) -> tensor<8xi32> {
  %squares = tensor.generate {
  ^bb0(%i: index):
    %square = arith.muli %i, %i : index
    %narrow = arith.index_cast %square : index to i32
    tensor.yield %narrow : i32
  } : tensor<8xi32>
  %r = scf.forall (%i) = (0) to (6) step (2) shared_outs(%out = %x) -> tensor<8xi32> {
    %a = tensor.extract_slice %out[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
    %b = tensor.extract_slice %squares[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
    %c = arith.muli %a, %b : tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %c into %out[%i] [2] [1] : tensor<2xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}

func.func @either(%first: i1, %a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = arith.select %first, %a, %b : tensor<?xi32>
  return %r : tensor<?xi32>
}
