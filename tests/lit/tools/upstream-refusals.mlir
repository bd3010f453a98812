// RUN: gpu-opt %s -p import-upstream --split-input-file --verify-diagnostics

func.func @mixed(%m: memref<4xi32>, %xs: !fa.array<index>) -> !fa.array<index> {
  // expected-error @below {{'affine.load' cannot be mixed with 'fa.}}
  %x = affine.load %m[0] : memref<4xi32>
  return %xs : !fa.array<index>
}

// -----

func.func @branch(%x: i32) {
  // expected-error @below {{'cf.br' passes (i32) where (i64) is expected}}
  cf.br ^next(%x : i32)
^next(%y: i64):
  return
}

// -----

func.func @no_such_loop(%m: memref<4xindex>) {
  linalg.map outs(%m : memref<4xindex>) () {
    // expected-error @below {{'linalg.map' has no loop 1}}
    %i = linalg.index 1 : index
    linalg.yield %i : index
  }
  return
}

// -----

func.func @divergent_shuffle(%n: index, %x: i32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %first = arith.cmpi ult, %tx, %c1 : index
    scf.if %first {
      // expected-error @below {{items that leave it out may reach a barrier}}
      %y, %valid = gpu.shuffle xor %x, %x, %x : i32
    }
    gpu.barrier
    gpu.terminator
  }
  return
}

// -----

memref.global "private" @cell : memref<i32, 3> = dense<7>
func.func @shared_with_a_value(%n: index) {
  gpu.launch blocks(%x, %y, %z) in (%a = %n, %b = %n, %c = %n)
             threads(%i, %j, %k) in (%d = %n, %e = %n, %f = %n) {
    // expected-error @below {{a global in work-group memory cannot have an initial value}}
    %cell = memref.get_global @cell : memref<i32, 3>
    gpu.terminator
  }
  return
}
