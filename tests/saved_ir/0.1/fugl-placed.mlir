builtin.module attributes {place.explicit, fn.default_entry = "f", place.counted} {
  func.func @f(%xs: !place.buffer<i32>, %0: index) -> i32 attributes {fn.signature = #fn.signature<"f", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":1:6)>} {
    %1 = arith.constant 0 : index
    %2 = arith.constant 2 : i32
    %3 = arith.constant 0 : i32
    %4 = arith.constant 1 : i64
    %5 = arith.constant 9223372036854775807 : i64
    %6 = arith.constant 0 : i64
    %7 = arith.constant 1 : index
    %8 = place.alloc %0 : !place.buffer<i32>
    %9 = place.acquire write %8 in host : !place.buffer<i32> -> memref<?xi32>
    %10 = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %11 = par.compact %0 on host into(%9 : memref<?xi32>) {
    ^bb0(%12: index):
      %13 = memref.load %10[%12] : memref<?xi32>
      %14 = arith.remsi %13, %2 : i32
      %15 = arith.cmpi eq, %14, %3 : i32
      par.yield_if %15, %13 : i32
    }
    %squares = place.alloc %11 : !place.buffer<i32>
    %16 = place.acquire write %squares in host : !place.buffer<i32> -> memref<?xi32>
    %17 = place.acquire read %8 in host : !place.buffer<i32> -> memref<?xi32>
    par.for %11 on host {
    ^bb0(%18: index):
      %19 = memref.load %17[%18] : memref<?xi32>
      %20 = arith.muli %19, %19 : i32
      memref.store %20, %16[%18] : memref<?xi32>
      par.yield
    }
    place.release %8 : !place.buffer<i32>
    %21 = arith.index_cast %11 : index to i64
    %22 = arith.subi %21, %4 : i64
    %23 = arith.subi %22, %4 : i64
    %24 = arith.cmpi slt, %22, %4 : i64
    %25 = arith.cmpi ult, %23, %5 : i64
    %26 = arith.addi %23, %4 : i64
    %27 = arith.select %25, %26, %5 : i64
    %28 = arith.select %24, %6, %27 : i64
    %29 = arith.index_cast %28 : i64 to index
    %30 = arith.subi %29, %7 : index
    %31 = arith.cmpi ult, %1, %11 : index
    %32 = arith.minui %30, %11 : index
    %33 = arith.subi %11, %32 : index
    %34 = arith.cmpi ult, %1, %33 : index
    %35 = arith.select %31, %11, %1 : index
    %36 = arith.cmpi sle, %29, %1 : index
    %37 = arith.ori %36, %34 : i1
    check.that %37, "index {0} is out of range for length {1}"(%35, %11) at loc("<string>":3:70)
    %38 = arith.cmpi ult, %7, %11 : index
    %39 = arith.cmpi ult, %7, %33 : index
    %40 = arith.select %38, %11, %7 : index
    %41 = arith.ori %36, %39 : i1
    check.that %41, "index {0} is out of range for length {1}"(%40, %11) at loc("<string>":3:91)
    %42 = place.acquire readwrite %squares in host : !place.buffer<i32> -> memref<?xi32>
    scf.for %43 = %1 to %29 step %7 {
      %44 = arith.index_cast %43 : index to i64
      %45 = arith.addi %4, %44 : i64
      %46 = arith.subi %45, %4 : i64
      %47 = arith.index_cast %46 : i64 to index
      %48 = memref.load %42[%47] : memref<?xi32>
      %49 = arith.index_cast %45 : i64 to index
      %50 = memref.load %42[%49] : memref<?xi32>
      %51 = arith.maxsi %48, %50 : i32
      memref.store %51, %42[%49] : memref<?xi32>
    }
    %52 = place.acquire read %squares in host : !place.buffer<i32> -> memref<?xi32>
    %53 = par.reduce commutative %11 on host neutral(%3 : i32) -> i32 {
    ^bb0(%54: index):
      %55 = memref.load %52[%54] : memref<?xi32>
      par.yield %55 : i32
    } combine {
    ^bb0(%56: i32, %57: i32):
      %58 = arith.addi %56, %57 : i32
      par.yield %58 : i32
    }
    place.release %squares : !place.buffer<i32>
    func.return %53 : i32
  }
}

