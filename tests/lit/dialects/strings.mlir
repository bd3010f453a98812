// RUN: ROUNDTRIP
// RUN: gpu-opt %s | xdsl-opt | gpu-opt | filecheck %s

// CHECK-LABEL: func.func @constants(
// CHECK-NEXT:    fa.string "caf\C3\A9 \F0\9F\8C\8D"
// CHECK-NEXT:    fa.string "\22a\22\0A\09\\\00\C3\A9"
// CHECK-NEXT:    place.constant "caf\C3\A9\0A"
func.func @constants() {
  %letters = fa.string "café 🌍"
  %escapes = fa.string "\"a\"\n\t\\\00é"
  %buffer = place.constant "café\n"
  func.return
}

// CHECK-LABEL: func.func @"gr\C3\B6\C3\9Fe"(
// CHECK-NEXT:    check.that %ok, "zu gro\C3\9F" at loc("\C3\A9t\C3\A9.fugl":3:5)
// CHECK-NEXT:    func.call @"gr\C3\B6\C3\9Fe"(
// CHECK-NEXT:    fn.lambda "\CE\BB"
func.func @"größe"(%ok: i1) {
  check.that %ok, "zu groß" at loc("été.fugl":3:5)
  func.call @"größe"(%ok) : (i1) -> ()
  %f = "fn.lambda"() <{label = "λ"}> ({ fn.yield }) : () -> !fn.closure<() -> ()>
  func.return
}

// CHECK-LABEL: func.func private @names(
// CHECK-SAME:    !fn.record<"Caf\C3\A9", ["\C3\A9"], tuple<i32>>
func.func private @names() attributes {a = !fn.record<"Café", ["é"], tuple<i32>>}

// What is not UTF-8 is still bytes.
// CHECK-LABEL: func.func private @bytes(
// CHECK-SAME:    "\FF\C3"
func.func private @bytes() attributes {a = "\FF\C3"}
