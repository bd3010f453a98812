func.func @launches(%host: memref<?xf32>, %n: index, %bytes: i32, %zero: f32) {
  %c1 = arith.constant 1 : index
  %any = memref.cast %host : memref<?xf32> to memref<*xf32>
  gpu.host_register %any : memref<*xf32>
  gpu.set_default_device %bytes
  %t0 = gpu.wait async
  %m, %t1 = gpu.alloc async [%t0] (%n) : memref<?xf32>
  %shared = gpu.alloc host_shared () : memref<4xf32>
  %t2 = gpu.memcpy async [%t1] %m, %host : memref<?xf32>, memref<?xf32>
  %t3 = gpu.launch async [%t2] blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %bytes {
    %i = gpu.global_id x
    %j = gpu.thread_id y upper_bound 64
    %dynamic = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %lane = gpu.lane_id
    %size = gpu.subgroup_size : index
    %id = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %x = memref.load %m[%i] : memref<?xf32>
    %y, %valid = gpu.shuffle xor %x, %bytes, %bytes : f32
    %z = gpu.subgroup_reduce maximumf %y uniform : (f32) -> f32
    gpu.printf "%d: %f\n" %bx, %z : index, f32
    gpu.printf "done"
    gpu.terminator
  }
  gpu.wait [%t3]
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1)
      workgroup(%tile: memref<32xf32, #gpu.address_space<workgroup>>)
      private(%own: memref<1xf32, #gpu.address_space<private>>) {
    %x = memref.load %m[%tx] : memref<?xf32>
    memref.store %x, %tile[%ty] : memref<32xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %s = gpu.all_reduce add %x uniform {} : (f32) -> f32
    %k = gpu.all_reduce minui %bytes {} : (i32) -> i32
    %p = gpu.all_reduce %s {
    ^bb0(%a: f32, %b: f32):
      %c = arith.mulf %a, %b : f32
      gpu.yield %c : f32
    } : (f32) -> f32
    memref.store %p, %own[%gx] : memref<1xf32, #gpu.address_space<private>>
    gpu.terminator
  } {note}
  gpu.memset %m, %zero : memref<?xf32>, f32
  gpu.memcpy %host, %m : memref<?xf32>, memref<?xf32>
  gpu.dealloc %m : memref<?xf32>
  gpu.host_unregister %any : memref<*xf32>
  return
}
func.func @fixed(%m: memref<8xindex>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    memref.store %sx, %m[%tx] : memref<8xindex>
    gpu.terminator
  }
  return
}
