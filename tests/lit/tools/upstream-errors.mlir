// RUN: gpu-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the op 'sparse_tensor.new' is unknown or not supported: there is no dialect 'sparse_tensor'}}
%t = sparse_tensor.new %file : !llvm.ptr to tensor<?xf32>

// -----

// expected-error @below {{did you mean 'linalg.matmul'}}
linalg.matmull ins() outs()

// -----

// expected-error @below {{the location '#nowhere' is never defined}}
%c = arith.constant 0 : index loc(#nowhere)

// -----

%c = arith.constant 0 : index loc(#a)
// expected-error @below {{the location '#a' is defined by itself}}
#a = loc(fused[#a])

// -----

func.func @f(%n: index) {
  // expected-error @below {{expected three dimensions of blocks}}
  gpu.launch blocks(%x) in (%s = %n) threads(%y) in (%t = %n) { gpu.terminator }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{Expected the same number of lower bounds}}
  scf.parallel (%i) = (%n) to (%n, %n) step (%n) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{its bounds and steps differ in number}}
  scf.forall (%i) in (%n, 4) {}
  return
}

// -----

func.func @f(%m: memref<4x4xf32>, %i: index) {
  // expected-error @below {{expected a subscript for each dimension}}
  %x = affine.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{its dimensions and symbols take 2 operands}}
  affine.if affine_set<(d0)[s0] : (d0 - s0 >= 0)>(%i) {}
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{expected a reduction for each result}}
  %r = affine.parallel (%i) = (0) to (4) -> f32 { affine.yield %x : f32 }
  return
}

// -----

func.func @f(%a: memref<2x3xf32>) {
  // expected-error @below {{'linalg.matmul' op inferred input/output operand #1}}
  linalg.matmul ins(%a, %a : memref<2x3xf32>, memref<2x3xf32>) outs(%a : memref<2x3xf32>)
  return
}

// -----

func.func @f(%a: memref<2xi32>) {
  // expected-error @below {{this op cannot take inputs of (i32)}}
  linalg.exp ins(%a : memref<2xi32>) outs(%a : memref<2xi32>)
  return
}

// -----

func.func @f(%a: memref<2x2xi32>) {
  // expected-error @below {{a dimension is repeated or out of range}}
  linalg.transpose ins(%a : memref<2x2xi32>) outs(%a : memref<2x2xi32>) permutation = [1, 1]
  return
}

// -----

// expected-error @below {{in a quotation: the op 'check.this' is unknown}}
gpu.module @kernels attributes {llvmx.body = ["{", "check.this", "}"]} {}

// -----

func.func @f() -> i32 {
  // expected-error @below {{the value %nowhere is never defined}}
  return %nowhere : i32
}

// -----

func.func private @f()
// expected-error @below {{the symbol 'f' is defined twice}}
func.func private @f()

// -----

func.func @f(%c: i1, %x: i32) -> i64 {
  // expected-error @below {{the yielded values}}
  %r = scf.if %c -> i64 {
    scf.yield %x : i32
  } else {
    scf.yield %x : i32
  }
  return %r : i64
}
