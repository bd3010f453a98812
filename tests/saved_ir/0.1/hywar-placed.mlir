builtin.module attributes {fn.default_entry = "program", place.counted} {
  func.func @program(%xs: !place.buffer<i32>, %0: index) -> i32 attributes {fn.signature = #fn.signature<"program", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":2:4)>} {
    %1 = arith.constant 1 : i32
    %2 = arith.constant 0 : i32
    %3 = arith.constant -2147483648 : i32
    %4 = place.alloc %0 : !place.buffer<i32>
    %5 = place.acquire write %4 in host : !place.buffer<i32> -> memref<?xi32>
    %6 = place.acquire read %xs in host : !place.buffer<i32> -> memref<?xi32>
    %7 = par.compact %0 on host into(%5 : memref<?xi32>) {
    ^bb0(%8: index):
      %9 = memref.load %6[%8] : memref<?xi32>
      %10 = arith.andi %9, %1 : i32
      %11 = arith.cmpi eq, %10, %2 : i32
      par.yield_if %11, %9 : i32
    }
    %12 = place.alloc %7 : !place.buffer<i32>
    %13 = place.acquire write %12 in host : !place.buffer<i32> -> memref<?xi32>
    %14 = place.acquire read %4 in host : !place.buffer<i32> -> memref<?xi32>
    %15 = par.scan commutative %7 on host neutral(%3 : i32) fields [0] into(%13 : memref<?xi32>) {
    ^bb0(%16: index):
      %x = memref.load %14[%16] : memref<?xi32>
      %17 = arith.muli %x, %x : i32
      par.yield %17 : i32
    } combine {
    ^bb0(%18: i32, %19: i32):
      %20 = arith.maxsi %18, %19 : i32
      par.yield %20 : i32
    }
    place.release %4 : !place.buffer<i32>
    %21 = place.acquire read %12 in host : !place.buffer<i32> -> memref<?xi32>
    %22 = par.reduce commutative %7 on host neutral(%2 : i32) -> i32 {
    ^bb0(%23: index):
      %24 = memref.load %21[%23] : memref<?xi32>
      par.yield %24 : i32
    } combine {
    ^bb0(%25: i32, %26: i32):
      %27 = arith.addi %25, %26 : i32
      par.yield %27 : i32
    }
    place.release %12 : !place.buffer<i32>
    func.return %22 : i32
  }
}

