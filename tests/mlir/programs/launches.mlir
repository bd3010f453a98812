!shared = memref<8xi32, #gpu.address_space<workgroup>>

// Each block reverses its part, and adds the sum of it.
func.func @reverse_blocks(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %x, %c0 : memref<?xi32>
  %blocks = arith.divui %n, %c8 : index
  %unranked = memref.cast %x : memref<?xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
             workgroup(%tile: !shared) private(%own: memref<2xi32, #gpu.address_space<private>>) {
    %i = gpu.global_id x
    %v = memref.load %x[%i] : memref<?xi32>
    memref.store %v, %own[%c1] : memref<2xi32, #gpu.address_space<private>>
    memref.store %v, %tile[%tx] : !shared
    gpu.barrier
    %mirror = arith.subi %c7, %tx : index
    %w = memref.load %tile[%mirror] : !shared
    %kept = memref.load %own[%c1] : memref<2xi32, #gpu.address_space<private>>
    %sum = gpu.all_reduce add %kept uniform {} : (i32) -> i32
    %r = arith.addi %w, %sum : i32
    memref.store %r, %x[%i] : memref<?xi32>
    gpu.terminator
  }
  return
}

// A tree of additions, with a barrier in a loop.
func.func @block_sums(%x: memref<3x8xi32>, %sums: memref<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c3, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) workgroup(%tile: !shared) {
    %v = memref.load %x[%by, %tx] : memref<3x8xi32>
    memref.store %v, %tile[%tx] : !shared
    cf.br ^head(%c4 : index)
  ^head(%half: index):
    gpu.barrier
    %more = arith.cmpi ugt, %half, %c0 : index
    cf.cond_br %more, ^test, ^end
  ^test:
    %active = arith.cmpi ult, %tx, %half : index
    cf.cond_br %active, ^add, ^next
  ^add:
    %other = arith.addi %tx, %half : index
    %a = memref.load %tile[%tx] : !shared
    %b = memref.load %tile[%other] : !shared
    %s = arith.addi %a, %b : i32
    memref.store %s, %tile[%tx] : !shared
    cf.br ^next
  ^next:
    %less = arith.shrui %half, %c1 : index
    cf.br ^head(%less : index)
  ^end:
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      %total = memref.load %tile[%c0] : !shared
      memref.store %total, %sums[%by] : memref<3xi32>
    }
    gpu.terminator
  }
  return
}

// Memory of the device, tokens, three dimensions, and a reduction with a body.
func.func @grid(%x: memref<2x3x4xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %t0 = gpu.wait async
  %d, %t1 = gpu.alloc async [%t0] () : memref<2x3x4xf32>
  %t2 = gpu.memcpy async [%t1] %d, %x : memref<2x3x4xf32>, memref<2x3x4xf32>
  %t3 = gpu.launch async [%t2] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c2)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c3, %sz = %c1) {
    %v = memref.load %d[%bz, %ty, %tx] : memref<2x3x4xf32>
    %top = gpu.all_reduce %v uniform {
    ^bb0(%a: f32, %b: f32):
      %m = arith.maximumf %a, %b : f32
      gpu.yield %m : f32
    } : (f32) -> f32
    %r = arith.subf %v, %top : f32
    memref.store %r, %d[%bz, %ty, %tx] : memref<2x3x4xf32>
    gpu.terminator
  }
  %t4 = gpu.memcpy async [%t3] %x, %d : memref<2x3x4xf32>, memref<2x3x4xf32>
  %t5 = gpu.dealloc async [%t4] %d : memref<2x3x4xf32>
  gpu.wait [%t5]
  return
}

// A subgroup has 32 items, so the second one here has 8.
func.func @shuffles(%x: memref<40xi32>, %out: memref<7x40xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c20 = arith.constant 20 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c20, %sy = %c2, %sz = %c1) {
    %i = affine.apply affine_map<()[x, y] -> (x + y * 20)>()[%tx, %ty]
    %v = memref.load %x[%i] : memref<40xi32>
    %three = arith.constant 3 : i32
    %width = arith.constant 32 : i32
    %xor, %p0 = gpu.shuffle xor %v, %three, %width : i32
    %up, %p1 = gpu.shuffle up %v, %three, %width : i32
    %down, %valid = gpu.shuffle down %v, %three, %width : i32
    %third, %p3 = gpu.shuffle idx %v, %three, %width : i32
    %sum = gpu.subgroup_reduce add %v uniform : (i32) -> i32
    %flag = arith.extui %valid : i1 to i32
    %lane = gpu.lane_id
    %subgroup = gpu.subgroup_id : index
    %size = gpu.subgroup_size : index
    %count = gpu.num_subgroups : index
    %place = affine.apply affine_map<()[a, b, c, d] -> (a + b * 100 + c * 1000 + d * 100000)>()
        [%lane, %subgroup, %size, %count]
    %number = arith.index_cast %place : index to i32
    %rows = tensor.from_elements %xor, %up, %down, %third, %sum, %flag, %number : tensor<7xi32>
    affine.for %row = 0 to 7 {
      %w = tensor.extract %rows[%row] : tensor<7xi32>
      memref.store %w, %out[%row, %i] : memref<7x40xi32>
    }
    gpu.terminator
  }
  return
}

// Only the first subgroup takes part, in a launch for each row.
func.func @first_subgroup(%x: memref<2x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  scf.parallel (%row) = (%c0) to (%c2) step (%c1) {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
      %first = arith.cmpi ult, %tx, %c32 : index
      scf.if %first {
        %v = memref.load %x[%row, %tx] : memref<2x64xf32>
        %top = gpu.subgroup_reduce maximumf %v : (f32) -> f32
        memref.store %top, %x[%row, %tx] : memref<2x64xf32>
      }
      gpu.terminator
    }
    scf.reduce
  }
  return
}
