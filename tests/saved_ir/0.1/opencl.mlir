builtin.module {
  func.func @f(%xs: !place.buffer<i32>, %xs_1: index, %total: !place.buffer<i32>, %total_1: index, %counts_x: index, %counts_y: index, %counts_z: index, %sizes_x: index, %sizes_y: index, %sizes_z: index, %offsets_x: index, %offsets_y: index, %offsets_z: index, %limits_x: index, %limits_y: index, %limits_z: index, %rank: index, %ragged: index) -> (!place.buffer<i32>, index, index) attributes {fn.signature = #fn.signature<"f", ["xs", "total", "(range)"], (!fn.pointer<i32, i32>, !fn.written<!fn.pointer<i32, i32>>, !fn.range<[], true>) -> (), loc("<string>":1:13)>} {
    %0 = arith.constant 0 : index
    %xs_2 = place.acquire read %xs : !place.buffer<i32> -> memref<?xi32>
    %total_2 = place.acquire readwrite %total : !place.buffer<i32> -> memref<?xi32>
    %1 = arith.constant 1 : index
    %2 = arith.constant 0 : index
    %3 = arith.constant 8 : index
    %4 = arith.constant 1 : index
    %5 = arith.constant 0 : index
    par.groups(%counts_x, %counts_y, %counts_z) of(%sizes_x, %sizes_y, %sizes_z) attributes {label = "f"} {
    ^bb0(%6: index, %7: index, %8: index, %9: index, %10: index, %11: index):
      %squares = par.local %3 : memref<?xi32, 3 : i32>
      %12 = arith.constant true
      %13 = arith.constant 0 : i32
      %14 = arith.index_cast %9 : index to i64
      %i = arith.index_cast %9 : index to i32
      %15 = arith.index_cast %i : i32 to index
      %16 = arith.constant 1 : index
      %17 = arith.cmpi ult, %15, %xs_1 : index
      check.that %17, "index {0} is out of range for 'xs', of length {1}"(%15, %xs_1) at loc("<string>":4:20)
      %18 = memref.load %xs_2[%15] : memref<?xi32>
      %19 = arith.constant 2 : i32
      %20 = arith.constant -1 : i32
      %21 = arith.constant false
      %22 = arith.constant 1 : i32
      %23 = arith.remsi %18, %19 : i32
      %24 = arith.cmpi ne, %23, %13 : i32
      %25 = arith.cmpi eq, %23, %13 : i32
      %26 = scf.if %25 -> (i32) {
        %27 = arith.index_cast %i : i32 to index
        %28 = arith.cmpi ult, %27, %xs_1 : index
        check.that %28, "index {0} is out of range for 'xs', of length {1}"(%27, %xs_1) at loc("<string>":4:36)
        %29 = memref.load %xs_2[%27] : memref<?xi32>
        %30 = arith.index_cast %i : i32 to index
        %31 = arith.cmpi ult, %30, %xs_1 : index
        check.that %31, "index {0} is out of range for 'xs', of length {1}"(%30, %xs_1) at loc("<string>":4:44)
        %32 = memref.load %xs_2[%30] : memref<?xi32>
        %33 = arith.muli %29, %32 : i32
        scf.yield %33 : i32
      } else {
        scf.yield %13 : i32
      }
      %34 = arith.index_cast %i : i32 to index
      %35 = arith.constant 8 : index
      %36 = arith.cmpi ult, %34, %35 : index
      check.that %36, "index {0} is out of range for 'squares', of length {1}"(%34, %35) at loc("<string>":4:12)
      memref.store %26, %squares[%34] : memref<?xi32, 3 : i32>
      par.barrier
      %37 = arith.index_cast %i : i32 to index
      %38 = arith.addi %37, %16 : index
      %39 = arith.constant 2147483647 : index
      %40 = arith.cmpi sle, %38, %39 : index
      check.that %40, "this loop never ends, as 'j' wraps round before it could" at loc("<string>":6:5)
      %41 = scf.for %42 = %0 to %38 step %16 iter_args(%43 = %13) -> (i32) {
        %j = arith.index_cast %42 : index to i32
        %44 = arith.index_cast %j : i32 to index
        %45 = arith.cmpi ult, %44, %35 : index
        check.that %45, "index {0} is out of range for 'squares', of length {1}"(%44, %35) at loc("<string>":6:58)
        %46 = memref.load %squares[%44] : memref<?xi32, 3 : i32>
        %47 = arith.maxsi %43, %46 : i32
        %48 = arith.addi %j, %22 : i32
        scf.yield %47 : i32
      }
      %49 = arith.maxsi %0, %38 : index
      %50 = arith.index_cast %49 : index to i32
      %51 = arith.index_cast %i : i32 to index
      %52 = arith.cmpi ult, %51, %xs_1 : index
      check.that %52, "index {0} is out of range for 'xs', of length {1}"(%51, %xs_1) at loc("<string>":7:11)
      %53 = memref.load %xs_2[%51] : memref<?xi32>
      %54 = arith.remsi %53, %19 : i32
      %55 = arith.cmpi eq, %54, %13 : i32
      scf.if %55 {
        %56 = arith.cmpi ult, %0, %total_1 : index
        check.that %56, "index {0} is out of range for 'total', of length {1}"(%0, %total_1) at loc("<string>":7:25)
        %57 = par.update add %total_2[%0], %41 : memref<?xi32>, i32 -> i32
      }
      par.yield
    }
    func.return %total, %0, %total_1 : !place.buffer<i32>, index, index
  }
}

