// Functions with every kind of type that only a signature has, and no entry point.

func.func @next(%c: i8) -> i8
    attributes {fn.signature = #fn.signature<"text.next", ["c"], (!fn.char) -> !fn.char, loc(unknown)>} {
  %one = arith.constant 1 : i8
  %next = arith.addi %c, %one : i8
  func.return %next : i8
}

func.func @"größe"(%s: !fa.array<i8>) -> !fa.array<i8>
    attributes {fn.signature = #fn.signature<"größe", ["s"], (!fn.text) -> !fn.text, loc(unknown)>} {
  func.return %s : !fa.array<i8>
}

func.func @"a.point"(%p: tuple<i32, i32>) -> tuple<i32, i32>
    attributes {fn.signature = #fn.signature<"a.point", ["p"],
      (!fn.record<"Point", ["x", "y"], tuple<i32, i32>>)
        -> !fn.record<"", ["x", "y"], tuple<i32, i32>>, loc(unknown)>} {
  func.return %p : tuple<i32, i32>
}

// Swaps its arguments, and returns what the first one was.
func.func @swap(%a: !fa.array<tuple<!fa.array<i8>, i32>>, %b: !fa.array<tuple<!fa.array<i8>, i32>>)
    -> (!fa.array<tuple<!fa.array<i8>, i32>>, !fa.array<tuple<!fa.array<i8>, i32>>,
        !fa.array<tuple<!fa.array<i8>, i32>>)
    attributes {fn.signature = #fn.signature<"swap", ["a", "b"],
      (!fn.written<!fa.array<!fn.record<"Person", ["name", "age"], tuple<!fn.text, i32>>>>,
       !fn.written<!fa.array<!fn.record<"Person", ["name", "age"], tuple<!fn.text, i32>>>>)
        -> !fa.array<!fn.record<"Person", ["name", "age"], tuple<!fn.text, i32>>>, loc(unknown)>} {
  func.return %a, %b, %a : !fa.array<tuple<!fa.array<i8>, i32>>,
    !fa.array<tuple<!fa.array<i8>, i32>>, !fa.array<tuple<!fa.array<i8>, i32>>
}

func.func @assign(%to: !fa.array<i8>, %from: !fa.array<i8>) -> !fa.array<i8>
    attributes {fn.signature = #fn.signature<"assign", ["to", "from"],
      (!fn.written<!fn.text>, !fn.text) -> (), loc(unknown)>} {
  func.return %from : !fa.array<i8>
}
