builtin.module {
  func.func private @f.body(%xs: !place.buffer<none>) -> i32 {
    %0 = place.copy %xs of ["int 32 [*]"]
    %1 = arith.constant 1 : index
    %xs_1 = place.new %1 of #place.layout<8, owned [0]>
    %2 = arith.constant 0 : index
    place.store "f::xs" %xs_1[%2] = %0 : !place.buffer<none>
    %total = place.new %1 of #place.layout<4>
    par.sync {
      %3 = place.load "f::xs" %xs_1[%2] : !place.buffer<none>
      %4 = place.count %3
      %5 = arith.index_cast %4 : index to i64
      %6 = arith.constant 2147483648 : index
      %7 = arith.cmpi sle, %4, %6 : index
      check.that %7, "int 32 cannot count to {0}"(%4) at loc("<string>":3:10)
      %8 = arith.minsi %4, %6 : index
      scf.for %9 = %2 to %8 step %1 {
        %10 = arith.index_cast %9 : index to i32
        %i = place.new %1 of #place.layout<4>
        place.store "f::i" %i[%2] = %10 : i32
        par.spawn {
          %11 = place.load "f::i" %i[%2] : i32
          %12 = arith.index_cast %11 : i32 to index
          %13 = place.load "f::xs" %xs_1[%2] : !place.buffer<none>
          %14 = place.count %13
          %15 = arith.cmpi ult, %12, %14 : index
          check.that %15, "index {0} is out of range for length {1}"(%12, %14) at loc("<string>":3:51)
          %16 = place.load "int 32 [*]" %13[%12] : i32
          %17 = arith.constant 2 : i32
          %18 = arith.constant 0 : i32
          %19 = arith.constant true
          %20 = arith.constant -1 : i32
          %21 = arith.constant false
          %22 = arith.constant 1 : i32
          %23 = arith.remsi %16, %17 : i32
          %24 = arith.cmpi eq, %23, %18 : i32
          scf.if %24 {
            %most = place.new %1 of #place.layout<4>
            %25 = place.load "f::i" %i[%2] : i32
            %26 = arith.addi %25, %22 : i32
            %27 = arith.index_cast %26 : i32 to index
            scf.for %28 = %2 to %27 step %1 {
              %29 = arith.index_cast %28 : index to i32
              %j = place.new %1 of #place.layout<4>
              place.store "f::j" %j[%2] = %29 : i32
              %30 = place.load "f::j" %j[%2] : i32
              %31 = arith.index_cast %30 : i32 to index
              %32 = place.load "f::xs" %xs_1[%2] : !place.buffer<none>
              %33 = place.count %32
              %34 = arith.cmpi ult, %31, %33 : index
              check.that %34, "index {0} is out of range for length {1}"(%31, %33) at loc("<string>":5:39)
              %35 = place.load "int 32 [*]" %32[%31] : i32
              %36 = arith.remsi %35, %17 : i32
              %37 = arith.cmpi eq, %36, %18 : i32
              scf.if %37 {
                %38 = place.load "f::most" %most[%2] : i32
                %39 = place.load "f::j" %j[%2] : i32
                %40 = arith.index_cast %39 : i32 to index
                %41 = place.load "f::xs" %xs_1[%2] : !place.buffer<none>
                %42 = place.count %41
                %43 = arith.cmpi ult, %40, %42 : index
                check.that %43, "index {0} is out of range for length {1}"(%40, %42) at loc("<string>":5:72)
                %44 = place.load "int 32 [*]" %41[%40] : i32
                %45 = place.load "f::j" %j[%2] : i32
                %46 = arith.index_cast %45 : i32 to index
                %47 = place.load "f::xs" %xs_1[%2] : !place.buffer<none>
                %48 = place.count %47
                %49 = arith.cmpi ult, %46, %48 : index
                check.that %49, "index {0} is out of range for length {1}"(%46, %48) at loc("<string>":5:80)
                %50 = place.load "int 32 [*]" %47[%46] : i32
                %51 = arith.muli %44, %50 : i32
                %52 = arith.maxsi %38, %51 : i32
                place.store "f::most" %most[%2] = %52 : i32
              } else {
              }
            }
            %53 = place.load "f::most" %most[%2] : i32
            %54 = par.locked "f::total" %total[%2] -> i32 {
              %55 = place.load "f::total" %total[%2] : i32
              %56 = arith.addi %55, %53 : i32
              place.store "f::total" %total[%2] = %56 : i32
              par.yield %56 : i32
            }
          } else {
          }
          par.yield
        }
      }
      par.yield
    }
    %57 = par.locked "f::total" %total[%2] -> i32 {
      %58 = place.load "f::total" %total[%2] : i32
      par.yield %58 : i32
    }
    func.return %57 : i32
  }
  func.func @f(%xs: !place.buffer<none>, %xs_1: index) -> i32 attributes {fn.signature = #fn.signature<"f", ["xs"], (!fa.array<i32>) -> i32, loc("<string>":1:8)>} {
    %0 = arith.constant 0 : index
    %1 = par.sync -> i32 {
      %2 = func.call @f.body(%xs) : (!place.buffer<none>) -> i32
      par.yield %2 : i32
    }
    func.return %1 : i32
  }
}

