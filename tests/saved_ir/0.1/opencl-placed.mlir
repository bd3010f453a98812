builtin.module attributes {fn.default_entry = "f", place.counted} {
  func.func @f(%xs: !place.buffer<i32>, %xs_1: index, %total: !place.buffer<i32>, %total_1: index, %counts_x: index, %counts_y: index, %counts_z: index, %sizes_x: index, %sizes_y: index, %sizes_z: index, %offsets_x: index, %offsets_y: index, %offsets_z: index, %limits_x: index, %limits_y: index, %limits_z: index, %rank: index, %ragged: index) -> (!place.buffer<i32>, index, index) attributes {fn.signature = #fn.signature<"f", ["xs", "total", "(range)"], (!fn.pointer<i32, i32>, !fn.written<!fn.pointer<i32, i32>>, !fn.range<[], true>) -> (), loc("<string>":1:13)>} {
    %0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %2 = arith.constant 8 : index
    %3 = arith.constant 0 : i32
    %4 = arith.constant 2 : i32
    %5 = arith.constant 2147483647 : index
    %xs_2 = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %total_2 = place.acquire readwrite %total in host : !place.buffer<i32> -> memref<?xi32>
    %6 = arith.cmpi sle, %sizes_x, %2 : index
    %7 = arith.cmpi sge, %total_1, %1 : index
    %8 = arith.cmpi sge, %xs_1, %sizes_x : index
    %9 = arith.andi %8, %6 : i1
    %10 = arith.andi %9, %7 : i1
    scf.if %10 {
      par.groups(%counts_x, %counts_y, %counts_z) of(%sizes_x, %sizes_y, %sizes_z) on host attributes {label = "f", check.foreseen} {
      ^bb0(%11: index, %12: index, %13: index, %14: index, %15: index, %16: index):
        %squares = par.local %2 : memref<?xi32, 3 : i32>
        %17 = arith.cmpi ult, %14, %xs_1 : index
        %18 = memref.load %xs_2[%14] {llvmx.narrow} : memref<?xi32>
        %19 = arith.remsi %18, %4 : i32
        %20 = arith.cmpi eq, %19, %3 : i32
        %21 = scf.if %20 -> (i32) {
          check.that %17, "index {0} is out of range for 'xs', of length {1}"(%14, %xs_1) at loc("<string>":4:36)
          %22 = memref.load %xs_2[%14] {llvmx.narrow} : memref<?xi32>
          %23 = memref.load %xs_2[%14] {llvmx.narrow} : memref<?xi32>
          %24 = arith.muli %22, %23 : i32
          scf.yield %24 : i32
        } else {
          scf.yield %3 : i32
        }
        memref.store %21, %squares[%14] {llvmx.narrow} : memref<?xi32, 3 : i32>
        par.barrier
        %25 = arith.addi %14, %1 overflow<nsw> : index
        %26 = scf.for %27 = %0 to %25 step %1 iter_args(%28 = %3) -> (i32) {
          %29 = memref.load %squares[%27] {llvmx.narrow} : memref<?xi32, 3 : i32>
          %30 = arith.maxsi %28, %29 : i32
          scf.yield %30 : i32
        }
        %31 = memref.load %xs_2[%14] {llvmx.narrow} : memref<?xi32>
        %32 = arith.remsi %31, %4 : i32
        %33 = arith.cmpi eq, %32, %3 : i32
        scf.if %33 {
          %34 = par.update add %total_2[%0], %26 : memref<?xi32>, i32 -> i32
        }
        par.yield
      }
    } else {
      par.groups(%counts_x, %counts_y, %counts_z) of(%sizes_x, %sizes_y, %sizes_z) on host attributes {label = "f", check.foreseen, check.cold} {
      ^bb0(%35: index, %36: index, %37: index, %38: index, %39: index, %40: index):
        %squares_1 = par.local %2 : memref<?xi32, 3 : i32>
        %i = arith.index_cast %38 : index to i32
        %41 = arith.index_cast %i : i32 to index
        %42 = arith.cmpi ult, %41, %xs_1 : index
        check.that %42, "index {0} is out of range for 'xs', of length {1}"(%41, %xs_1) at loc("<string>":4:20)
        %43 = memref.load %xs_2[%41] : memref<?xi32>
        %44 = arith.remsi %43, %4 : i32
        %45 = arith.cmpi eq, %44, %3 : i32
        %46 = scf.if %45 -> (i32) {
          check.that %42, "index {0} is out of range for 'xs', of length {1}"(%41, %xs_1) at loc("<string>":4:36)
          %47 = memref.load %xs_2[%41] : memref<?xi32>
          %48 = memref.load %xs_2[%41] : memref<?xi32>
          %49 = arith.muli %47, %48 : i32
          scf.yield %49 : i32
        } else {
          scf.yield %3 : i32
        }
        %50 = arith.cmpi ult, %41, %2 : index
        check.that %50, "index {0} is out of range for 'squares', of length {1}"(%41, %2) at loc("<string>":4:12)
        memref.store %46, %squares_1[%41] : memref<?xi32, 3 : i32>
        par.barrier
        %51 = arith.addi %41, %1 : index
        %52 = arith.cmpi sle, %51, %5 : index
        check.that %52, "this loop never ends, as 'j' wraps round before it could" at loc("<string>":6:5)
        %53 = scf.for %54 = %0 to %51 step %1 iter_args(%55 = %3) -> (i32) {
          %j = arith.index_cast %54 : index to i32
          %56 = arith.index_cast %j : i32 to index
          %57 = arith.cmpi ult, %56, %2 : index
          check.that %57, "index {0} is out of range for 'squares', of length {1}"(%56, %2) at loc("<string>":6:58)
          %58 = memref.load %squares_1[%56] : memref<?xi32, 3 : i32>
          %59 = arith.maxsi %55, %58 : i32
          scf.yield %59 : i32
        }
        %60 = memref.load %xs_2[%41] : memref<?xi32>
        %61 = arith.remsi %60, %4 : i32
        %62 = arith.cmpi eq, %61, %3 : i32
        scf.if %62 {
          %63 = arith.cmpi ult, %0, %total_1 : index
          check.that %63, "index {0} is out of range for 'total', of length {1}"(%0, %total_1) at loc("<string>":7:25)
          %64 = par.update add %total_2[%0], %53 : memref<?xi32>, i32 -> i32
        }
        par.yield
      }
    }
    func.return %total, %0, %total_1 : !place.buffer<i32>, index, index
  }
}

