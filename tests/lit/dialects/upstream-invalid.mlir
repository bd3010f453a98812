// RUN: gpu-opt %s -p import-upstream --split-input-file --verify-diagnostics

// xDSL's own verifiers let these through.

func.func @f(%m: memref<2x3xi32>) {
  // expected-error @below {{'memref.transpose' op its map must be a permutation of the dimensions}}
  %r = memref.transpose %m (i,j)->(i,i) : memref<2x3xi32> to memref<2x2xi32, strided<[3,3]>>
  return
}

// -----

func.func @f(%m: memref<2x3xi32>, %v: memref<6xi32>) {
  // expected-error @below {{'memref.reshape' op its shape must be a row of integers}}
  %r = memref.reshape %v(%m) : (memref<6xi32>, memref<2x3xi32>) -> memref<6xi32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.cast' op its arrays differ in their elements}}
  %r = memref.cast %v : memref<6xi32> to memref<6xf32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.subview' op its arrays differ in their elements}}
  %r = memref.subview %v[0][2][1] : memref<6xi32> to memref<2xf32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.reinterpret_cast' op its arrays differ in their elements}}
  %r = memref.reinterpret_cast %v to offset:[0],sizes:[2],strides:[1] : memref<6xi32> to memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<2x3xi32>) {
  // expected-error @below {{'memref.collapse_shape' op it needs a group for each collapsed dimension}}
  %r = memref.collapse_shape %m [[],[0,1]] : memref<2x3xi32> into memref<1x6xi32>
  return
}

// -----

func.func @f(%m: memref<2x3xi32>) {
  // expected-error @below {{'memref.collapse_shape' op the number of elements changes}}
  %r = memref.collapse_shape %m [] : memref<2x3xi32> into memref<i32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.expand_shape' op it needs a group for each collapsed dimension}}
  %r = memref.expand_shape %v [] output_shape [20,3] : memref<6xi32> into memref<20x3xi32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.expand_shape' op it needs an operand for each dynamic size}}
  %r = memref.expand_shape %v [[0, 1]] output_shape [-9223372036854775808, 3] : memref<6xi32> into memref<2x3xi32>
  return
}

// -----

func.func @f(%v: tensor<6xi32>) {
  // expected-error @below {{'tensor.expand_shape' op it needs an operand for each dynamic size}}
  %r = tensor.expand_shape %v [[0, 1]] output_shape [-9223372036854775808, 3] : tensor<6xi32> into tensor<2x3xi32>
  return
}

// -----

func.func @f(%m: memref<2x3xi32>) {
  // expected-error @below {{'memref.realloc' op its memrefs must have one dimension}}
  %r = memref.realloc %m : memref<2x3xi32> to memref<6xi32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.realloc' op it takes a size just if that of its result is dynamic}}
  %r = memref.realloc %v : memref<6xi32> to memref<?xi32>
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{'memref.extract_strided_metadata' op it gives a memref of rank 0, and a size and a stride for each dimension}}
  %r:2 = "memref.extract_strided_metadata"(%v) : (memref<6xi32>) -> (memref<i32>, index)
  return
}

// -----

func.func @f(%v: memref<6xi32>, %c0: index, %i: i32) {
  // expected-error @below {{'memref.atomic_rmw' op cannot apply 'addf' to i32}}
  %r = memref.atomic_rmw addf %i, %v[%c0] : (i32, memref<6xi32>) -> i32
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{'affine.parallel' op cannot apply 'addf' to i32}}
  %r = affine.parallel (%k) = (0) to (4) reduce ("addf") -> i32 { affine.yield %i : i32 }
  return
}

// -----

func.func @f() {
  // expected-error @below {{'affine.min' op each of its maps needs a result}}
  %r = affine.min affine_map<()->()>()
  return
}

// -----

func.func @f(%i: i32, %x: f32) {
  // expected-error @below {{'affine.for' op the yielded values must be (i32), not (f32)}}
  %r = affine.for %k = 0 to 4 iter_args(%a = %i) -> i32 { affine.yield %x : f32 }
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{'tensor.generate' op the block's arguments must be (index), not (index, index)}}
  %r = tensor.generate { ^bb0(%p: index, %q: index): tensor.yield %i : i32 } : tensor<4xi32>
  return
}

// -----

func.func @f(%u: tensor<6xi32>, %x: f32) {
  // expected-error @below {{'tensor.pad' op the yielded value must be (i32), not (f32)}}
  %r = tensor.pad %u low[1] high[1] { ^bb0(%p: index): tensor.yield %x : f32 } : tensor<6xi32> to tensor<8xi32>
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{'tensor.from_elements' op it needs an operand for each element}}
  %r = tensor.from_elements %i, %i : tensor<3xi32>
  return
}

// -----

func.func @f(%u: tensor<6xi32>) {
  // expected-error @below {{'tensor.extract_slice' op its arrays differ in their elements}}
  %r = tensor.extract_slice %u[0][2][1] : tensor<6xi32> to tensor<2xf32>
  return
}

// -----

func.func @f(%u: tensor<6xi32>) {
  // expected-error @below {{'tensor.cast' op its arrays differ in their elements}}
  %r = tensor.cast %u : tensor<6xi32> to tensor<6xf32>
  return
}

// -----

func.func @f(%u: tensor<6xi32>) {
  // expected-error @below {{'tensor.parallel_insert_slice' op 'tensor.parallel_insert_slice' expects parent op 'scf.forall.in_parallel'}}
  tensor.parallel_insert_slice %u into %u[0][6][1] : tensor<6xi32> into tensor<6xi32>
  return
}

// -----

func.func @f(%u: tensor<6xi32>) {
  // expected-error @below {{'scf.forall' op it may end only by inserting slices into its shared tensors}}
  %r = scf.forall (%k) in (1) shared_outs(%o = %u) -> tensor<6xi32> { scf.forall.in_parallel { tensor.parallel_insert_slice %o into %u[0][6][1] : tensor<6xi32> into tensor<6xi32> } }
  return
}

// -----

func.func @f(%v: memref<6xi32>, %x: f32) {
  // expected-error @below {{'linalg.generic' op the yielded values must be (i32), not (f32)}}
  linalg.generic {indexing_maps=[affine_map<(i)->(i)>,affine_map<(i)->(i)>], iterator_types=["parallel"]} ins(%v : memref<6xi32>) outs(%v : memref<6xi32>) { ^bb0(%p: i32, %q: i32): linalg.yield %x : f32 }
  return
}

// -----

func.func @f(%u: tensor<6xi32>) {
  // expected-error @below {{'linalg.generic' op the results must be (tensor<6xi32>), not ()}}
  linalg.generic {indexing_maps=[affine_map<(i)->(i)>,affine_map<(i)->(i)>], iterator_types=["parallel"]} ins(%u : tensor<6xi32>) outs(%u : tensor<6xi32>) { ^bb0(%p: i32, %q: i32): linalg.yield %q : i32 }
  return
}

// -----

func.func @f(%x: f32, %true: i1) {
  // expected-error @below {{'scf.while' op the values that the test passes on must be (i32), not (f32)}}
  %r = scf.while : () -> i32 { scf.condition(%true) %x : f32 } do { ^bb0(%b: i32): scf.yield }
  return
}

// -----

func.func @f(%i: i32, %true: i1) {
  // expected-error @below {{'scf.while' op the yielded values must be (i32), not ()}}
  scf.while (%a = %i) : (i32) -> () { scf.condition(%true) } do { scf.yield }
  return
}

// -----

func.func @f() {
  // expected-error @below {{'scf.while' op its regions must end in 'scf.condition' and 'scf.yield'}}
  scf.while : () -> () { scf.yield } do { scf.yield }
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{'arith.cmpi' op its predicate is unknown}}
  %r = "arith.cmpi"(%i, %i) <{predicate = 99 : i64}> : (i32, i32) -> i1
  return
}

// -----

func.func @f(%d: f64) {
  // expected-error @below {{'arith.extf' op the result must be wider}}
  %r = arith.extf %d : f64 to f32
  return
}

// -----

func.func @f(%t: tensor<2x3xi32>, %v: memref<6xi32>) {
  // expected-error @below {{'bufferization.materialize_in_destination' op its operands differ in their ranks}}
  bufferization.materialize_in_destination %t in writable %v : (tensor<2x3xi32>, memref<6xi32>) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{this 'scf.execute_region' never ends}}
  scf.execute_region { ^a: cf.br ^a }
  return
}

// -----

func.func @f(%v: memref<6xi32>) {
  // expected-error @below {{in upstream MLIR, 'vector.print' can take only numbers}}
  vector.print %v : memref<6xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{the type tensor<*xi32> is not supported here, where its rank cannot be seen}}
  %r = ub.poison : tensor<*xi32>
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{'gpu.subgroup_reduce' op cannot apply 'maxnumf' to i32}}
  %r = gpu.subgroup_reduce maxnumf %i : (i32) -> i32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{'gpu.all_reduce' op cannot apply 'xor' to f32}}
  %r = gpu.all_reduce xor %x {} : (f32) -> f32
  return
}

// -----

func.func @f(%c0: index, %flags: memref<2xi1>) {
  // expected-error @below {{'memref.generic_atomic_rmw' is not supported for i1}}
  %r = memref.generic_atomic_rmw %flags[%c0] : memref<2xi1> { ^bb0(%old: i1): memref.atomic_yield %old : i1 }
  return
}
