// RUN: gpu-opt %s --print-debuginfo | filecheck %s

// Aliases may be defined last, and an op keeps the innermost place in a file.
#early = loc("a.c":1:2)
func.func @f(%n: index loc("a.c":1:9)) {
  // CHECK: arith.constant 0 : index loc("a.c":1:2)
  %0 = arith.constant 0 : index loc(#early)
  // CHECK: arith.constant 1 : index loc("b.c":3:4)
  %1 = arith.constant 1 : index loc(#call)
  // CHECK: arith.constant 2 : index loc("b.c":3:4)
  %2 = arith.constant 2 : index loc(fused<"cse">[unknown, #named, #early])
  // CHECK: arith.constant 3 : index loc("{{.*}}upstream-locations.mlir":13:3)
  %3 = arith.constant 3 : index loc("only a name")
  affine.for %i loc("a.c":5:1) = 0 to %n {
  } loc(#named)
  return
}
#late = loc("b.c":3:4)
#named = loc("x"(#late))
#call = loc(callsite(#named at #early))
