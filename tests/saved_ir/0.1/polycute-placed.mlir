builtin.module attributes {fn.default_entry = "f", place.counted} {
  func.func @f(%xs: !place.buffer<none>, %xs_1: index) -> i32 attributes {fn.signature = #fn.signature<"f", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":1:8)>} {
    %0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %2 = arith.constant 2147483648 : index
    %i = arith.constant 0 : i32
    %3 = arith.constant 2 : i32
    %4 = arith.constant 1 : i32
    %5 = place.count %xs
    %6 = arith.cmpi sle, %5, %2 : index
    check.that %6, "int 32 cannot count to {0}"(%5) at loc("<string>":3:10)
    %7 = arith.minsi %5, %2 : index
    %8 = arith.maxsi %7, %0 : index
    %9 = arith.subi %8, %1 : index
    %10 = arith.cmpi ult, %0, %5 : index
    %11 = arith.minui %9, %5 : index
    %12 = arith.subi %5, %11 : index
    %13 = arith.cmpi ult, %0, %12 : index
    %14 = arith.select %10, %5, %0 : index
    %15 = arith.cmpi sle, %8, %0 : index
    %16 = arith.ori %15, %13 : i1
    check.that %16, "index {0} is out of range for length {1}"(%14, %5) at loc("<string>":3:51)
    %17 = place.acquire read "int 32 [*]" %xs in host : !place.buffer<none> -> memref<?xi32>
    %total = par.reduce commutative %8 on host neutral(%i : i32) {place.anywhere} -> i32 {
    ^bb0(%18: index):
      %i_1 = arith.index_cast %18 : index to i32
      %19 = memref.load %17[%18] : memref<?xi32>
      %20 = arith.remsi %19, %3 : i32
      %21 = arith.cmpi eq, %20, %i : i32
      %22 = scf.if %21 -> (i32) {
        %23 = arith.addi %i_1, %4 : i32
        %24 = arith.index_cast %23 : i32 to index
        %25 = arith.subi %24, %1 : index
        %26 = arith.minui %25, %5 : index
        %27 = arith.subi %5, %26 : index
        %28 = arith.cmpi ult, %0, %27 : index
        %29 = arith.cmpi sle, %24, %0 : index
        %30 = arith.ori %29, %28 : i1
        check.that %30, "index {0} is out of range for length {1}"(%14, %5) at loc("<string>":5:39)
        %most = scf.for %31 = %0 to %24 step %1 iter_args(%most_1 = %i) -> (i32) {
          %32 = memref.load %17[%31] : memref<?xi32>
          %33 = arith.remsi %32, %3 : i32
          %34 = arith.cmpi eq, %33, %i : i32
          %most_2 = scf.if %34 -> (i32) {
            %35 = arith.muli %32, %32 : i32
            %most_3 = arith.maxsi %most_1, %35 : i32
            scf.yield %most_3 : i32
          } else {
            scf.yield %most_1 : i32
          }
          scf.yield %most_2 : i32
        }
        scf.yield %most : i32
      } else {
        scf.yield %i : i32
      }
      par.yield %22 : i32
    } combine {
    ^bb0(%36: i32, %37: i32):
      %38 = arith.addi %36, %37 : i32
      par.yield %38 : i32
    }
    func.return %total : i32
  }
}

