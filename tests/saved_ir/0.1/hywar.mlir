builtin.module attributes {fn.default_entry = "program"} {
  func.func @program(%xs: !fa.array<i32>) -> i32 attributes {fn.signature = #fn.signature<"program", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":2:4)>} {
    %0 = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
    ^bb0(%1: i32):
      %2 = arith.constant 1 : i32
      %3 = arith.andi %1, %2 : i32
      %4 = arith.constant 0 : i32
      %5 = arith.cmpi eq, %3, %4 : i32
      fa.yield %5 : i1
    }
    %6 = fa.map %0 : (!fa.array<i32>) -> !fa.array<i32> {
    ^bb0(%x: i32):
      %7 = arith.muli %x, %x : i32
      fa.yield %7 : i32
    }
    %8 = fa.scan %6 : (!fa.array<i32>) -> !fa.array<i32> {
    ^bb0(%9: i32, %10: i32):
      %11 = arith.maxsi %9, %10 : i32
      fa.yield %11 : i32
    }
    %12 = arith.constant 0 : i32
    %13 = fa.reduce %8 init(%12 : i32) : (!fa.array<i32>) -> i32 {
    ^bb0(%14: i32, %15: i32):
      %16 = arith.addi %14, %15 : i32
      fa.yield %16 : i32
    }
    func.return %13 : i32
  }
}

