// func, arith, math, index, cf and vector.print.
func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @narrow(i8, f32) -> (i8 {llvm.signext})
func.func @integers(%a: i32 {llvm.noundef}, %b: i32, %n: index) -> (i32, i1, i64) {
  %c = arith.constant {note} -7 : i32
  %0 = arith.addi %a, %c overflow<nsw> : i32
  %1 = arith.muli %0, %b overflow<nsw, nuw> : i32
  %2 = arith.shli %1, %b overflow<nuw> : i32
  %3 = arith.ceildivsi %2, %b : i32
  %4 = arith.floordivsi %3, %a : i32
  %5:2 = arith.addui_extended %4, %a : i32, i1
  %6:2 = arith.mulsi_extended %5#0, %b : i32
  %7:2 = arith.mului_extended %6#1, %b : i32
  %8 = arith.index_castui %n : index to i32
  %9 = arith.cmpi ult, %7#1, %8 : i32
  %10 = arith.select %9, %8, %a : i32
  %noted = arith.cmpi eq, %a, %b {note} : i32
  %both = arith.andi %noted, %9 {note} : i1
  %sum = arith.addi %a, %b {note} : i32
  %11 = math.ctlz %10 : i32
  %12 = math.ipowi %11, %b : i32
  %13 = math.absi %12 {note} : i32
  %14 = arith.extui %13 : i32 to i64
  %15 = arith.trunci %14 : i64 to i32
  return %15, %5#1, %14 : i32, i1, i64
}
func.func @floats(%x: f32, %y: f32, %k: i32) -> (f64, f16, i32) {
  %inf = arith.constant 0xFF800000 : f32
  %third = arith.constant 0.3333333333333333 : f64
  %big = arith.constant 1.2345678e+20 : f32
  %tiny = arith.constant 6.1e-05 : f16
  %0 = arith.addf %x, %inf fastmath<fast> {note} : f32
  %1 = arith.remf %0, %big : f32
  %2 = arith.negf %1 fastmath<nnan, ninf> : f32
  %3 = arith.cmpf uno, %2, %y fastmath<nsz> {note} : f32
  %4 = arith.select %3, %x, %y {note = "é"} : f32
  %5 = math.fma %4, %x, %y : f32
  %6 = math.fpowi %5, %k : f32, i32
  %7 = math.atan2 %6, %x fastmath<afn> : f32
  %8 = math.roundeven %7 : f32
  %9 = arith.maxnumf %8, %x : f32
  %10 = arith.extf %9 : f32 to f64
  %11 = arith.mulf %10, %third : f64
  %12 = arith.truncf %9 : f32 to f16
  %13 = arith.addf %12, %tiny : f16
  %14 = arith.bitcast %9 : f32 to i32
  %15 = arith.extf %x fastmath<contract> : f32 to f64
  %16 = arith.truncf %15 to_nearest_even : f64 to f32
  vector.print %16 : f32
  vector.print %k : i32 punctuation <no_punctuation>
  vector.print punctuation <comma>
  vector.print str "done\n"
  return %11, %13, %14 : f64, f16, i32
}
func.func @indices(%a: index, %k: i32) -> (i1, i64) {
  %c = index.constant 3
  %t = index.bool.constant true
  %s = index.sizeof
  %0 = index.add %a, %c
  %1 = index.ceildivs %0, %s
  %2 = index.casts %k : i32 to index
  %3 = index.maxu %1, %2
  %4 = index.cmp sle(%3, %a)
  %5 = arith.andi %4, %t : i1
  %6 = index.castu %3 : index to i64
  return %5, %6 : i1, i64
}
func.func @branches(%a: i32, %c: i1) -> i32 {
  cf.assert %c, "it must \"hold\""
  cf.switch %a : i32, [default: ^bb1(%a : i32), -1: ^bb2, 7: ^bb3(%a, %c : i32, i1)]
^bb1(%x: i32):
  cf.cond_br %c, ^bb2, ^bb3(%x, %c : i32, i1)
^bb2:
  cf.switch %a : i32, [default: ^bb1(%a : i32)]
^bb3(%y: i32, %d: i1):
  %f = constant @branches : (i32, i1) -> i32
  %r = call_indirect %f(%y, %d) : (i32, i1) -> i32
  %s = call @branches(%r, %d) {note} : (i32, i1) -> i32
  return %s : i32
}
module @imported attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, dense<64> : vector<2xi64>>, #dlti.dl_entry<"dlti.endianness", "little">>} {
}
