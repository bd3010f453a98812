builtin.module attributes {place.explicit} {
  func.func private @"f()"(%xs: !fa.array<i32>) -> i32 {
    %0 = fn.lambda "lambda" : !fn.closure<(i32) -> i1> {
    ^bb0(%x: i32):
      %1 = arith.constant 2 : i32
      %2 = arith.constant 0 : i32
      %3 = arith.constant true
      %4 = arith.constant -1 : i32
      %5 = arith.constant false
      %6 = arith.constant 1 : i32
      %7 = arith.remsi %x, %1 : i32
      %8 = arith.cmpi eq, %7, %2 : i32
      fn.yield %8 : i1
    }
    %9 = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
    ^bb0(%10: i32):
      %11 = fn.apply %0(%10) : (!fn.closure<(i32) -> i1>, i32) -> i1
      fa.yield %11 : i1
    }
    %12 = fn.lambda "lambda" : !fn.closure<(i32) -> i32> {
    ^bb0(%x_1: i32):
      %13 = arith.muli %x_1, %x_1 : i32
      fn.yield %13 : i32
    }
    %14 = fa.map %9 : (!fa.array<i32>) -> !fa.array<i32> {
    ^bb0(%15: i32):
      %16 = fn.apply %12(%15) : (!fn.closure<(i32) -> i32>, i32) -> i32
      fa.yield %16 : i32
    }
    %squares = rec.cell(%14 : !fa.array<i32>)
    %17 = arith.constant 1 : i64
    %18 = rec.load %squares : !fa.array<i32>
    %19 = fa.length %18 : !fa.array<i32>
    %20 = arith.index_cast %19 : index to i64
    %21 = arith.subi %20, %17 : i64
    %22 = fn.lambda "lambda" : !fn.closure<(i64) -> ()> {
    ^bb0(%i: i64):
      %23 = rec.load %squares : !fa.array<i32>
      %24 = arith.subi %i, %17 : i64
      %25 = arith.index_cast %24 : i64 to index
      %26 = fa.length %23 : !fa.array<i32>
      %27 = arith.cmpi ult, %25, %26 : index
      check.that %27, "index {0} is out of range for length {1}"(%25, %26) at loc("<string>":3:70)
      %28 = fa.extract %23[%25] : !fa.array<i32> -> i32
      %29 = rec.load %squares : !fa.array<i32>
      %30 = arith.index_cast %i : i64 to index
      %31 = fa.length %29 : !fa.array<i32>
      %32 = arith.cmpi ult, %30, %31 : index
      check.that %32, "index {0} is out of range for length {1}"(%30, %31) at loc("<string>":3:91)
      %33 = fa.extract %29[%30] : !fa.array<i32> -> i32
      %34 = arith.maxsi %28, %33 : i32
      %35 = rec.load %squares : !fa.array<i32>
      %36 = ub.poison : !fa.array<i32>
      rec.store %squares(%36 : !fa.array<i32>)
      %37 = arith.index_cast %i : i64 to index
      %38 = fa.length %35 : !fa.array<i32>
      %39 = arith.cmpi ult, %37, %38 : index
      check.that %39, "index {0} is out of range for length {1}"(%37, %38) at loc("<string>":3:50)
      %40 = fa.update %35[%37] = %34 : !fa.array<i32>, i32 -> !fa.array<i32>
      rec.store %squares(%40 : !fa.array<i32>)
      fn.yield
    }
    %41 = arith.subi %21, %17 : i64
    %42 = arith.cmpi slt, %21, %17 : i64
    %43 = arith.constant 9223372036854775807 : i64
    %44 = arith.cmpi ult, %41, %43 : i64
    %45 = arith.addi %41, %17 : i64
    %46 = arith.select %44, %45, %43 : i64
    %47 = arith.constant 0 : i64
    %48 = arith.select %42, %47, %46 : i64
    %49 = arith.constant 0 : index
    %50 = arith.index_cast %48 : i64 to index
    %51 = arith.constant 1 : index
    scf.for %52 = %49 to %50 step %51 {
      %53 = arith.index_cast %52 : index to i64
      %54 = arith.addi %17, %53 : i64
      fn.apply %22(%54) : (!fn.closure<(i64) -> ()>, i64) -> ()
    }
    %55 = rec.load %squares : !fa.array<i32>
    %56 = arith.constant 0 : i32
    %57 = fn.lambda "lambda" : !fn.closure<(i32, i32) -> i32> {
    ^bb0(%a: i32, %b: i32):
      %58 = arith.addi %a, %b : i32
      fn.yield %58 : i32
    }
    %59 = fa.reduce %55 init(%56 : i32) : (!fa.array<i32>) -> i32 {
    ^bb0(%60: i32, %61: i32):
      %62 = fn.apply %57(%60, %61) : (!fn.closure<(i32, i32) -> i32>, i32, i32) -> i32
      fa.yield %62 : i32
    }
    func.return %59 : i32
  }
  func.func @f(%xs: !fa.array<i32>) -> i32 attributes {fn.signature = #fn.signature<"f", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":1:6)>} {
    %0 = func.call @"f()"(%xs) : (!fa.array<i32>) -> i32
    func.return %0 : i32
  }
}

